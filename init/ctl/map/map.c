/* `map`: feeds bonsai a task for each item, and collects the tasks' output from their pipes. */
#include "../verbs.h"

#include "../call.h"
#include "../console.h"
#include "collator.h"
#include "items.h"
#include "os/cgroup.h"
#include "os/descriptors.h"
#include "progress.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    INPUT_READ_SIZE = 16 << 10,
    SHOWN_ITEM_BYTES = 60,
    /* In the array for poll. The pipes come after. */
    SLOT_SOCKET = 0,
    SLOT_INPUT,
    SLOT_PIPES,
};

struct channel {
    struct speech *speech; /* NULL while it is free */
    const int *fds;
    uint32_t size;
    bool has_result, has_failed, is_closed;
    char item[SHOWN_ITEM_BYTES + 4];
    char complaint[400];
};

struct map {
    const struct command_line *line;
    struct call call;
    struct items items;
    struct collator collator;
    struct progress progress;
    struct buffer tasks; /* frames that are yet to be sent */
    struct channel *channels;
    struct pollfd *slots;
    uint32_t channel_count, streams, busy;
    uint32_t bytes; /* of the tasks on the channels */
    uint64_t submitted;
    bool needs_input, prints_to_terminal, prints_to_pipe;
    const char *fault; /* why no more items are taken */
};

static void put_out(void *context, int fd, const char *bytes, size_t length)
{
    struct map *map = context;
    if (length && (fd == STDERR_FILENO || map->prints_to_terminal || map->prints_to_pipe)) {
        progress_erase(&map->progress);
        map->progress.is_mid_line = bytes[length - 1] != '\n';
    }
    console_write(fd, bytes, length);
    if (fd == STDOUT_FILENO && map->prints_to_pipe)
        progress_postpone(&map->progress);
}

static void hold(struct map *map, struct channel *channel, int fd, const char *bytes, size_t length)
{
    if (!collator_add(&map->collator, channel->speech, fd, bytes, length))
        _exit(console_complain(STATUS_FAILED, "out of memory"));
}

/* Reads once. Returns whether the pipe is now known to be empty. */
static bool read_pipe(struct map *map, struct channel *channel, uint32_t stream)
{
    char bytes[READ_SIZE];
    size_t room = MIN(collator_room(&map->collator, channel->speech), sizeof bytes);
    ssize_t count = room ? read(channel->fds[stream], bytes, room) : 0;
    if (count > 0)
        hold(map, channel, STDOUT_FILENO + (int)stream, bytes, (size_t)count);
    channel->is_closed |= room && count == 0;
    return room && count < (ssize_t)room;
}

/* Frees the channel, unless what is left in its pipes has to wait there. */
static bool conclude(struct map *map, struct channel *channel)
{
    for (uint32_t stream = 0; stream < map->streams; stream++)
        while (!read_pipe(map, channel, stream))
            if (!collator_room(&map->collator, channel->speech))
                return false;
    if (channel->has_failed)
        hold(map, channel, STDERR_FILENO, channel->complaint, strlen(channel->complaint));
    collator_close(&map->collator, channel->speech);
    map->bytes -= channel->size;
    map->busy--;
    channel->speech = NULL;
    return true;
}

/* One that concludes may make room for one that could not. */
static void conclude_all(struct map *map)
{
    for (bool any = true; any;) {
        any = false;
        for (struct channel *at = map->channels; at < map->channels + map->channel_count; at++)
            if (at->speech && at->has_result)
                any |= conclude(map, at);
    }
}

static void record_result(struct map *map, struct channel *channel, const char *failure,
                          uint32_t tries)
{
    channel->has_result = true;
    channel->has_failed = failure;
    map->progress.done++;
    map->progress.failed += channel->has_failed;
    if (!failure)
        return;
    struct buffer out = BUFFER_OVER(channel->complaint);
    buffer_format(&out, "bonsaictl: the task for `%s` %.200s", channel->item, failure);
    if (tries > 1)
        buffer_format(&out, " (tried %u times)", tries);
    buffer_char(&out, '\n');
    buffer_text(&out);
}

static void take_results(struct map *map)
{
    for (struct frame frame; call_take(&map->call, &frame);) {
        struct result_head head;
        struct words words;
        if (frame_open(&frame, FRAME_RESULT, &head, sizeof head, &words) &&
            head.channel < map->channel_count && map->channels[head.channel].speech)
            record_result(map, &map->channels[head.channel], words_next(&words), head.tries);
        else
            call_reject(&map->call);
    }
}

static void submit(struct map *map, struct channel *channel, const char *item)
{
    if (!(channel->speech = collator_open(&map->collator))) {
        map->fault = "out of memory";
        return;
    }
    struct buffer shown = BUFFER_OVER(channel->item);
    size_t length = strnlen(item, SHOWN_ITEM_BYTES + 1);
    console_tame(&shown, item, MIN(length, SHOWN_ITEM_BYTES));
    buffer_string(&shown, length > SHOWN_ITEM_BYTES ? "..." : "");
    buffer_text(&shown);
    struct task_head head = {(uint32_t)(channel - map->channels)};
    size_t start = frame_begin(&map->tasks, FRAME_TASK, &head, sizeof head);
    items_write_command(&map->tasks, map->line->operands, map->line->count, item);
    map->tasks.failed |= map->tasks.length - start > TASK_MOST_BYTES;
    frame_end(&map->tasks, start);
    channel->size = (uint32_t)(map->tasks.length - start);
    channel->has_result = false;
    if (map->tasks.failed)
        record_result(map, channel, "has a command over the limit of 256 KiB", 0);
    map->tasks.failed = false;
    map->bytes += channel->size;
    map->busy++;
    map->submitted++;
}

static bool can_submit(const struct map *map)
{
    return !map->fault && map->busy < map->channel_count && !collator_is_full(&map->collator) &&
           map->bytes + TASK_MOST_BYTES <= POOL_MOST_BYTES;
}

static void submit_items(struct map *map)
{
    static const char *const FAULTS[] = {
        [ITEM_TOO_LONG] = "an item is over the limit of 128 KiB",
        [ITEM_HAS_NUL] = "a line has a NUL byte; for items that end with one, use -0",
    };
    for (struct channel *channel = map->channels; can_submit(map) && !map->needs_input;) {
        const char *item;
        enum item_result result = items_next(&map->items, &item);
        map->needs_input = result == ITEM_NONE;
        map->fault = FAULTS[result];
        if (result != ITEM_FOUND)
            break;
        while (channel->speech)
            channel++;
        submit(map, channel, item);
        if (channel->speech && channel->has_result)
            conclude(map, channel);
    }
    if (map->tasks.length)
        call_send(&map->call, &map->tasks);
}

/* For a progress bar it pays to see the end of a short input early. */
static bool wants_input(const struct map *map)
{
    const struct items *items = &map->items;
    bool looks_ahead = map->progress.is_enabled && items->bytes.length < READ_SIZE;
    return !items->has_ended && !map->fault && (map->needs_input || looks_ahead);
}

static void read_input(struct map *map)
{
    struct buffer *bytes = &map->items.bytes;
    items_compact(&map->items);
    ssize_t count = buffer_reserve(bytes, INPUT_READ_SIZE)
                        ? read(STDIN_FILENO, bytes->data + bytes->length, INPUT_READ_SIZE)
                        : -1;
    if (count < 0 && errno != EAGAIN)
        map->fault = "cannot read the input";
    bytes->length += (size_t)MAX(count, 0);
    map->items.has_ended = count == 0;
    map->needs_input = false;
}

static uint64_t total_of(const struct map *map)
{
    return map->items.has_ended ? map->submitted + items_waiting(&map->items) : 0;
}

static void wait_and_read(struct map *map)
{
    struct pollfd *slots = map->slots, *pipes = slots + SLOT_PIPES;
    uint32_t count = map->channel_count * map->streams;
    slots[SLOT_SOCKET] =
        (struct pollfd){map->call.fd, POLLIN | (map->tasks.length ? POLLOUT : 0), 0};
    slots[SLOT_INPUT] = (struct pollfd){wants_input(map) ? STDIN_FILENO : -1, POLLIN, 0};
    for (uint32_t i = 0; i < count; i++) {
        struct channel *channel = &map->channels[i / map->streams];
        bool is_read = channel->speech && !channel->is_closed &&
                       collator_room(&map->collator, channel->speech);
        pipes[i] = (struct pollfd){is_read ? channel->fds[i % map->streams] : -1, POLLIN, 0};
    }
    poll(slots, SLOT_PIPES + count, map->progress.is_enabled ? 100 : -1);
    for (uint32_t i = 0; i < count; i++)
        if (pipes[i].revents)
            read_pipe(map, &map->channels[i / map->streams], i % map->streams);
    if (slots[SLOT_INPUT].revents)
        read_input(map);
    if (slots[SLOT_SOCKET].revents & ~POLLOUT)
        call_receive(&map->call);
}

static void run(struct map *map)
{
    while (!map->call.has_ended) {
        submit_items(map);
        if (!map->busy && (map->fault || (map->needs_input && map->items.has_ended)))
            return;
        if (map->progress.is_enabled && console_now() >= map->progress.due_at)
            progress_draw(&map->progress, total_of(map));
        wait_and_read(map);
        take_results(map);
        conclude_all(map);
    }
    /* bonsai has given up: what the tasks wrote until then still counts. */
    for (uint32_t i = 0; i < map->channel_count; i++) {
        map->channels[i].has_failed &= map->channels[i].has_result;
        map->channels[i].has_result = true;
    }
    conclude_all(map);
}

static bool receive_channels(struct map *map)
{
    struct channels_head head = {1};
    for (uint32_t got = 0; got < head.total; got += POOL_CHANNEL_BATCH) {
        struct frame frame;
        struct words none;
        if (!call_next(&map->call, &frame, FOREVER) ||
            !frame_open(&frame, FRAME_CHANNELS, &head, sizeof head, &none))
            return false;
    }
    size_t count = (size_t)head.total * map->streams;
    if (!count || map->call.descriptors.length != count * sizeof(int) ||
        !(map->channels = calloc(head.total, sizeof *map->channels)) ||
        !(map->slots = calloc(SLOT_PIPES + count, sizeof *map->slots)))
        return false;
    map->channel_count = head.total;
    for (size_t i = 0; i < head.total; i++)
        map->channels[i].fds = (const int *)(void *)map->call.descriptors.data + i * map->streams;
    return true;
}

/* Then one pipe serves for both, which keeps a task's lines in the order that it wrote them. */
static bool outputs_are_one(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

/* Its reader may well write to the terminal that the progress bar is on. */
static bool stdout_is_pipe(void)
{
    struct stat out;
    return fstat(STDOUT_FILENO, &out) == 0 && (S_ISFIFO(out.st_mode) || S_ISSOCK(out.st_mode));
}

static int ask_for_pool(struct map *map)
{
    const char *jobs = map->line->flags[FLAG_JOBS], *retries = map->line->flags[FLAG_RETRIES];
    struct request_head *head = &map->call.head;
    *head = (struct request_head){.operation = OP_MAP,
                                  .timeout = map->line->timeout,
                                  .flags = map->streams == 1 ? REQUEST_ONE_STREAM : 0};
    /* To read it is to set it, but we make no files. */
    head->flags |= umask(0777) << REQUEST_UMASK_SHIFT;
    if (!jobs)
        head->number = MIN(cgroup_cpus(), POOL_MOST_JOBS);
    if ((jobs && !parse_number("-j", jobs, 1, POOL_MOST_JOBS, &head->number)) ||
        (retries && !parse_number("--retries", retries, 0, INT32_MAX, &head->retries)))
        return STATUS_USAGE;
    if (!head->timeout)
        return console_complain(STATUS_USAGE, "--timeout must be more than 0");
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return console_complain(STATUS_FAILED, "cannot find our folder: %s", strerror(errno));
    frame_word(&map->call.words, map->line->flags[FLAG_IN]);
    frame_word(&map->call.words, folder);
    size_t count = 0;
    while (environ[count])
        count++;
    descriptors_raise_limit(&(struct rlimit){0});
    map->call.is_quiet = true;
    call_begin(&map->call, (const char *const *)environ, count);
    return STATUS_DONE;
}

static int sum_up(struct map *map)
{
    const struct progress *progress = &map->progress;
    if (map->call.has_ended)
        return console_complain(MAX(map->call.status, STATUS_FAILED), "%s",
                                buffer_text(&map->call.error));
    if (map->fault)
        return console_complain(STATUS_FAILED, "%s; stopped after %" PRIu64 " items", map->fault,
                                map->submitted);
    if (progress->failed > 1)
        console_complain(0, "%" PRIu64 " of %" PRIu64 " tasks failed", progress->failed,
                         progress->done);
    return progress->failed ? STATUS_FAILED : STATUS_DONE;
}

int verb_map(const struct command_line *line)
{
    struct map map = {
        .line = line,
        .items.separator = line->flags[FLAG_NULL] ? '\0' : '\n',
        .collator = {put_out, &map, .is_unordered = line->flags[FLAG_UNORDERED]},
        .streams = outputs_are_one() ? 1 : 2,
        .prints_to_terminal = isatty(STDOUT_FILENO),
        .prints_to_pipe = stdout_is_pipe(),
    };
    int status = ask_for_pool(&map);
    if (status != STATUS_DONE)
        return status;
    progress_begin(&map.progress);
    if (receive_channels(&map))
        run(&map);
    else
        call_reject(&map.call);
    progress_end(&map.progress, total_of(&map));
    status = sum_up(&map);
    call_end(&map.call);
    buffer_free(&map.items.bytes);
    buffer_free(&map.tasks);
    free(map.channels);
    free(map.slots);
    return status;
}
