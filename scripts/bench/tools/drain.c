/* Reads its input until COUNT lines have come, and stamps the time on the board. It is in C so that
 * the reader is not what limits the floor.
 * Usage: drain COUNT */
#include "board.h"

#include <string.h>

enum {
    BUFFER_SIZE = 256 * 1024
};

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    char buffer[BUFFER_SIZE];
    struct board *board = board_map();
    board->waiting++;
    for (long left = strtol(argv[1], NULL, 10); left > 0;) {
        ssize_t length = read(STDIN_FILENO, buffer, sizeof buffer);
        if (length <= 0)
            return 1;
        const char *end = buffer + length;
        for (const char *at = buffer; (at = memchr(at, '\n', end - at)); at++)
            left--;
    }
    board->answered = board_now();
    return 0;
}
