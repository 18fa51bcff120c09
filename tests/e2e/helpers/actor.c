/* A worker that writes what happens to it in the file `journal`.
 *
 *   actor NAME [-r] [-v] [-i] [-d MILLISECONDS] [-w FILE] [-x STATUS]
 *
 * It writes "start NAME", and "stop NAME" as it obeys TERM, INT or QUIT. USR1 makes it exit 0 by
 * itself, and USR2 exit 1. Once it has started, its name in /proc is "acting".
 *
 *   -r  report ready on descriptor 3
 *   -v  also write "signal NAME NUMBER" for every signal but CONT and CHLD
 *   -i  obey no signal
 *   -d  take this long to stop
 *   -w  do not finish stopping until this file exists
 *   -x  stop with this status */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    BROKEN = 99
};

struct actor {
    const char *name, *awaited;
    bool reports_ready, verbose, deaf;
    int delay, status, journal;
    sigset_t signals;
};

static void read_options(struct actor *actor, int argc, char **argv)
{
    for (int option; (option = getopt(argc, argv, "rvid:w:x:")) != -1;) {
        actor->reports_ready |= option == 'r';
        actor->verbose |= option == 'v';
        actor->deaf |= option == 'i';
        if (option == 'd')
            actor->delay = (int)strtol(optarg, NULL, 10);
        if (option == 'w')
            actor->awaited = optarg;
        if (option == 'x')
            actor->status = (int)strtol(optarg, NULL, 10);
    }
    actor->name = argv[optind];
}

static int take_signal(const struct actor *actor, const struct timespec *timeout)
{
    int number = sigtimedwait(&actor->signals, NULL, timeout);
    if (actor->verbose && number > 0 && number != SIGCONT && number != SIGCHLD)
        dprintf(actor->journal, "signal %s %d\n", actor->name, number);
    return number;
}

static long milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Even the quickest stop takes a moment, so that an init which does not wait for it shows. */
static int stop(const struct actor *actor)
{
    long end = milliseconds() + actor->delay;
    struct timespec moment = {.tv_nsec = 500000};
    do {
        take_signal(actor, &moment);
        moment.tv_nsec = 5000000;
    } while (milliseconds() < end || (actor->awaited && access(actor->awaited, F_OK) != 0));
    dprintf(actor->journal, "stop %s\n", actor->name);
    return actor->status;
}

int main(int argc, char **argv)
{
    struct actor actor = {.journal = open("journal", O_WRONLY | O_APPEND | O_CREAT, 0666)};
    sigfillset(&actor.signals);
    sigprocmask(SIG_BLOCK, &actor.signals, NULL);
    read_options(&actor, argc, argv);
    if (!actor.name || dprintf(actor.journal, "start %s\n", actor.name) < 0)
        return BROKEN;
    if (actor.reports_ready && write(3, "\n", 1) != 1)
        return BROKEN;
    prctl(PR_SET_NAME, "acting");
    for (;;) {
        int number = take_signal(&actor, NULL);
        if (actor.deaf)
            continue;
        if (number == SIGUSR1 || number == SIGUSR2)
            return number == SIGUSR2;
        if (number == SIGTERM || number == SIGINT || number == SIGQUIT)
            return stop(&actor);
    }
}
