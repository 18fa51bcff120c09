#include "daemon.h"

#include "os/signal_source.h"
#include "tree/worker.h"

#include <signal.h>

enum {
    SIGNAL_POWER_BUTTON = 38 /* from the kernel's tiny-power-button driver */
};

static bool asks_to_stop(const struct daemon *daemon, int number)
{
    if (number == SIGTERM || number == SIGINT)
        return true;
    if (daemon->in_machine && number == SIGNAL_POWER_BUTTON)
        return true;
    return daemon->options->mode != MODE_PAUSE && SIGNALS_THAT_STOP & SIGNAL_BIT(number);
}

static void forward_to_workers(struct daemon *daemon, int number)
{
    if (!(daemon->tree.forwarded & SIGNAL_BIT(number)))
        return;
    NODE_EACH_BELOW(node, daemon->core.root)
        if (!node->group && node->life_spec->worker->forward_signals & SIGNAL_BIT(number))
            worker_signal(worker_of(node), number);
}

static void handle(struct daemon *daemon, int number)
{
    if (daemon->options->mode == MODE_WRAP && daemon->command.stage == COMMAND_RUNNING) {
        command_forward(daemon, number);
        return;
    }
    if (asks_to_stop(daemon, number)) {
        shutdown_request(daemon, number);
        return;
    }
    if (!daemon_has_tree(daemon))
        return;
    if (number == SIGUSR2 && config_format_of(&daemon->options->source) == FORMAT_SUPERVISORD)
        log_reopen(daemon->log);
    if (number == SIGHUP)
        daemon->tree.reload_due = true;
    else
        command_forward(daemon, number);
    forward_to_workers(daemon, number);
}

void signals_take(struct daemon *daemon)
{
    struct received_signal signals[SIGNAL_BATCH];
    int count = signal_source_read(daemon->signals.fd, signals);
    if (count < 0)
        watch_read_failed(&daemon->loop, &daemon->signals);
    for (int i = 0; i < count; i++) {
        if (signals[i].number == SIGCHLD) {
            sweep_hear_of_child(daemon, signals[i].sender);
            command_check_stopped(daemon);
        } else {
            handle(daemon, signals[i].number);
        }
    }
}

static void on_signals(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)watch;
    (void)events;
    signals_take(daemon_of_loop(loop));
}

int signals_open(struct daemon *daemon)
{
    daemon->signals = (struct watch){.ready = on_signals, .fd = signal_source_open()};
    return MIN(daemon->signals.fd, 0);
}
