/* Passes every kind of probe: says a line, touches the file `flag`, tells $NOTIFY_SOCKET that it is
 * ready and alive, and answers HTTP on the socket that it was passed. */
#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static void notify(const char *name)
{
    static const char MESSAGE[] = "READY=1\nWATCHDOG=1\nSTATUS=serving";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path + 1, name + 1, sizeof address.sun_path - 2);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    sendto(fd, MESSAGE, strlen(MESSAGE), MSG_DONTWAIT, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(name));
    close(fd);
}

static void answer(int client)
{
    static const char REPLY[] = "HTTP/1.0 200 OK\r\n\r\n";
    char request[4096];
    if (read(client, request, sizeof request) > 0)
        send(client, REPLY, strlen(REPLY), MSG_NOSIGNAL);
    close(client);
}

int main(void)
{
    struct pollfd listener = {.fd = getenv("LISTEN_FDS") ? 3 : -1, .events = POLLIN};
    const char *notify_socket = getenv("NOTIFY_SOCKET");
    if (write(STDOUT_FILENO, "serving\n", 8) < 0)
        return 1;
    for (;;) {
        close(open("flag", O_WRONLY | O_CREAT | O_TRUNC, 0666));
        if (notify_socket)
            notify(notify_socket);
        if (poll(&listener, 1, 50) > 0)
            answer(accept(listener.fd, NULL, NULL));
    }
}
