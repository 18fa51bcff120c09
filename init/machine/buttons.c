#include "parts.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/input.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PRESSED = 1,
    EVENTS_AT_ONCE = 16
};

static bool has_power_key(int fd)
{
    uint8_t keys[KEY_CNT / 8] = {0};
    /* Not through ioctl(), whose request is an int in musl and too small for this one. */
    return syscall(SYS_ioctl, fd, EVIOCGBIT(EV_KEY, sizeof keys), keys) >= 0 &&
           keys[KEY_POWER / 8] & 1 << KEY_POWER % 8;
}

static void warn_unless_absent(void)
{
    if (errno != ENOENT && errno != ENODEV)
        dprintf(STDERR_FILENO, "bonsai: warning: cannot look for a power button: %s\n",
                strerror(errno));
}

int machine_open_buttons(int *fds, int capacity)
{
    /* Distributions build these as modules. A machine may well have neither, or no button. */
    static const char *const DRIVERS[] = {"button", "gpio_keys", "evdev"};
    for (size_t i = 0; i < COUNT_OF(DRIVERS); i++)
        module_load(DRIVERS[i], (struct origin){0}, &(struct error){0});
    DIR *devices = opendir("/dev/input");
    if (!devices) {
        warn_unless_absent();
        return 0;
    }
    int count = 0;
    for (const struct dirent *entry; count < capacity && (entry = readdir(devices));) {
        if (!text_starts_with(entry->d_name, "event"))
            continue;
        int fd = openat(dirfd(devices), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0)
            warn_unless_absent();
        else if (has_power_key(fd))
            fds[count++] = fd;
        else
            close(fd);
    }
    closedir(devices);
    return count;
}

int machine_read_button(int fd)
{
    struct input_event events[EVENTS_AT_ONCE];
    bool pressed = false;
    ssize_t length;
    while ((length = read(fd, events, sizeof events)) > 0)
        for (size_t i = 0; i < (size_t)length / sizeof *events; i++)
            pressed |= events[i].type == EV_KEY && events[i].code == KEY_POWER &&
                       events[i].value == PRESSED;
    if (pressed || (length < 0 && errno == EAGAIN))
        return pressed;
    return length ? -errno : -ENODEV;
}
