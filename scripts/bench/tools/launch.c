/* Readies a new namespace, waits for the driver, stamps the time and becomes the init.
 * Usage: launch PATH [ARG...] */
#include "board.h"

#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
    if (argc < 2 || getpid() != 1)
        return 2;
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    if (ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback) < 0) {
        perror("lo");
        return 2;
    }
    struct board *board = board_map();
    board->waiting++;
    board_wait_at("BENCH_LAUNCH_GATE");
    board->launched = board_now();
    execv(argv[1], argv + 1);
    perror(argv[1]);
    return 127;
}
