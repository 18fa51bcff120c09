#include "daemon.h"

#include "machine/machine.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

enum {
    MOST_BUTTONS = 4
};

struct buttons {
    struct watch watches[MOST_BUTTONS];
    int count;
};

static void on_button(struct loop *loop, struct watch *watch, unsigned events)
{
    (void)events;
    struct daemon *daemon = daemon_of_loop(loop);
    int pressed = machine_read_button(watch->fd);
    if (pressed == -ENODEV)
        watch_close(loop, watch);
    else if (pressed < 0)
        watch_read_failed(loop, watch);
    else if (pressed)
        shutdown_request(daemon, SIGPWR);
}

/* It is called again after `machine`, whose modules may have brought more. */
void buttons_open(struct daemon *daemon)
{
    if (!daemon->buttons && !(daemon->buttons = calloc(1, sizeof *daemon->buttons))) {
        log_message(daemon->log, "warning: out of memory, so the power button does nothing");
        return;
    }
    struct buttons *buttons = daemon->buttons;
    for (int i = 0; i < buttons->count; i++)
        watch_close(&daemon->loop, &buttons->watches[i]);
    int fds[MOST_BUTTONS];
    buttons->count = machine_open_buttons(fds, MOST_BUTTONS);
    for (int i = 0; i < buttons->count; i++) {
        buttons->watches[i] = (struct watch){.ready = on_button, .fd = fds[i]};
        watch_start(&daemon->loop, &buttons->watches[i], WATCH_READ);
    }
}
