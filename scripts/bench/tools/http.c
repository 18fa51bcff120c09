/* Either end of HTTP, on the loopback of a namespace.
 *   http serve PORT   answers every request with 200, and counts them on the board
 *   http await PORT   asks until the answer is 200, and stamps the time on the board */
#include "board.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

enum {
    BACKLOG = 4096,
    RETRY_MICROSECONDS = 2000
};

static int serve(struct board *board, const struct sockaddr_in *address)
{
    static const char answer[] = "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n";
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr *)address, sizeof *address) < 0 ||
        listen(listener, BACKLOG) < 0)
        return 2;
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        char request[1024];
        if (read(client, request, sizeof request) > 0 &&
            send(client, answer, sizeof answer - 1, MSG_NOSIGNAL) > 0)
            board->served++;
    }
    return 2;
}

static bool is_answered(const struct sockaddr_in *address)
{
    static const char request[] = "GET / HTTP/1.0\r\n\r\n";
    char answer[sizeof "HTTP/1.1 200"] = "";
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (server < 0)
        return false;
    if (connect(server, (const struct sockaddr *)address, sizeof *address) == 0 &&
        send(server, request, sizeof request - 1, MSG_NOSIGNAL) > 0)
        recv(server, answer, sizeof answer - 1, MSG_WAITALL);
    close(server);
    return strstr(answer, " 200");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct board *board = board_map();
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(argv[2], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (strcmp(argv[1], "serve") == 0)
        return serve(board, &address);
    board->waiting++;
    while (!is_answered(&address))
        usleep(RETRY_MICROSECONDS);
    board->answered = board_now();
    return 0;
}
