#include "daemon.h"

#include "inspect/inspect.h"
#include "machine/machine.h"
#include "os/descriptors.h"
#include "os/signal_source.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LAST_WORDS_MS = 1000
};

static void tell_of_crash(int signal_number)
{
    char text[96];
    struct buffer out = BUFFER_OVER(text);
    buffer_string(&out, "bonsai: crashed with SIG");
    signal_format(&out, signal_number);
    buffer_string(&out, ", which is a bug in bonsai\n");
    /* A full pipe must not keep a bonsai that has crashed from ending. */
    if (poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, LAST_WORDS_MS) != 0)
        (void)!write(STDERR_FILENO, out.data, out.length);
}

static void crash_in_container(int signal_number)
{
    tell_of_crash(signal_number);
    _exit(128 + signal_number);
}

static void crash_in_machine(int signal_number)
{
    /* A child has this handler too, until it execs. */
    if (getpid() != 1)
        crash_in_container(signal_number);
    tell_of_crash(signal_number);
    machine_halt(MACHINE_POWEROFF, 128 + signal_number);
}

static int act(struct daemon *daemon)
{
    const struct options *options = daemon->options;
    switch (options->mode) {
    case MODE_WRAP:
    case MODE_TREE:
    case MODE_PAUSE:
        return daemon_run(daemon);
    case MODE_CHECK:
    case MODE_PRINT:
    case MODE_WHAT_IF:
        signal_source_release();
        return inspect(options);
    case MODE_DONE:
        break;
    }
    return options->status;
}

int main(int argc, char **argv)
{
    signal_source_claim(crash_in_container);
    struct options options;
    struct daemon daemon = {.options = &options, .in_machine = machine_is_ours()};
    if (daemon.in_machine) {
        signal_source_claim(crash_in_machine);
        machine_boot();
    }
    descriptors_fill_standard();
    options_parse(&options, argc, argv, daemon.in_machine);
    int status = act(&daemon);
    /* Were the kernel's own init to exit, the kernel would panic. */
    if (daemon.in_machine)
        machine_halt(daemon.tree.on_exit, status);
    /* Freeing is left to the kernel, which is quicker. Not to return keeps it all reachable. */
    exit(status);
}
