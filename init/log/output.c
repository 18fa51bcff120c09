/* Routes, and a worker's pair of streams through its lives. */
#include "state.h"
#include "stream.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_REMNANTS = 256 /* each holds a descriptor */
};

/* Stands in for a closed output until a full destination has taken one stream's last words. */
struct remnant {
    struct output output;
    struct route route;
    struct traffic traffic;
    char name[];
};

static int lane_open(struct log *log, struct lane *lane, enum stream_id id,
                     const struct log_spec *spec, struct error *error)
{
    *lane = (struct lane){
        .max_size = spec->max_size,
        .keep = spec->keep,
        .format = spec->format,
        .timestamps = spec->timestamps,
        .lossy = spec->on_full == LOG_DROP,
    };
    if (spec->format == LOG_INHERIT)
        log_share_console(log);
    if (spec->format == LOG_INHERIT || spec->format == LOG_NONE)
        return 0;
    int result = 0;
    if (spec->file.value)
        result = file_open(log, spec, &lane->sink, error);
    else
        lane->sink = console_sink(log, id);
    if (result == 0)
        lane->sink->references++;
    return result;
}

int route_open(struct log *log, struct route *route, const struct worker_spec *spec,
               struct error *error)
{
    /* An event listener's stdout carries its protocol, and is not ours. */
    bool listener = spec->events.count > 0;
    *route = (struct route){
        .log = log,
        .spec = spec,
        .lanes = {{.format = LOG_NONE}, {.format = LOG_NONE}},
        .merged = spec->merge_stderr && !listener,
    };
    int result = 0;
    if (!listener)
        result = lane_open(log, &route->lanes[STREAM_STDOUT], STREAM_STDOUT, &spec->log, error);
    if (result == 0 && !route->merged)
        result =
            lane_open(log, &route->lanes[STREAM_STDERR], STREAM_STDERR, &spec->stderr_log, error);
    if (result < 0)
        route_close(log, route);
    return result;
}

void route_close(struct log *log, struct route *route)
{
    (void)log;
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++) {
        if (route->lanes[id].sink)
            sink_release(route->lanes[id].sink);
        route->lanes[id].sink = NULL;
    }
}

/* Takes the read end and the backlog away from the output. */
static bool remnant_make(struct log *log, struct output *output, enum stream_id id)
{
    size_t name_size = strlen(output->name) + 1;
    struct remnant *remnant =
        log->remnant_count < MOST_REMNANTS ? calloc(1, sizeof *remnant + name_size) : NULL;
    if (!remnant)
        return false;
    log->remnant_count++;
    stream_detach(&output->streams[id]); /* it was waiting, so its watch is stopped */
    remnant->route.log = log;
    remnant->route.lanes[id] = output->route->lanes[id];
    remnant->traffic.backlogs[id] = output->traffic->backlogs[id];
    output->traffic->backlogs[id] = (struct backlog){0};
    output_init(&remnant->output);
    remnant->output.name = memcpy(remnant->name, output->name, name_size);
    remnant->output.route = &remnant->route;
    remnant->output.traffic = &remnant->traffic;

    struct stream *from = &output->streams[id], *to = &remnant->output.streams[id];
    struct sink *sink = remnant->route.lanes[id].sink;
    sink->references++;
    if (sink->open_line == from)
        sink->open_line = to;
    to->watch.fd = from->watch.fd;
    to->abandoned = true;
    close(from->write_fd);
    from->watch.fd = from->write_fd = -1;
    stream_attach(to);
    return true;
}

void remnant_free(struct output *output)
{
    struct remnant *remnant = CONTAINER_OF(output, struct remnant, output);
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        stream_close(&output->streams[id]);
    remnant->route.log->remnant_count--;
    route_close(remnant->route.log, &remnant->route);
    free(remnant);
}

static void retire(struct log *log, struct output *output, enum stream_id id)
{
    stream_end(&output->streams[id]);
    size_t owed = stream_owed(&output->streams[id]);
    if (owed && !remnant_make(log, output, id))
        output->traffic->dropped += owed;
    stream_close(&output->streams[id]);
}

void output_init(struct output *output)
{
    *output = (struct output){0};
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        stream_init(&output->streams[id], id);
}

void output_rebind(struct log *log, struct output *output, const char *name,
                   const struct route *route)
{
    bool moves[2];
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++) {
        struct stream *stream = &output->streams[id];
        moves[id] =
            stream_is_open(stream) && output->route->lanes[id].sink != route->lanes[id].sink;
        if (moves[id] && !route->lanes[id].sink)
            retire(log, output, id);
        if (moves[id])
            stream_detach(stream);
    }
    output->name = name;
    output->route = route;
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        if (moves[id])
            stream_attach(&output->streams[id]);
}

int output_begin(struct log *log, struct output *output, const char *name,
                 const struct route *route, int fds[2])
{
    output_rebind(log, output, name, route);
    if (output->traffic)
        output->traffic->recent.life++;
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++) {
        const struct lane *lane = &route->lanes[id];
        int result = lane->sink ? stream_begin(&output->streams[id]) : 0;
        if (result < 0)
            return result;
        fds[id] = lane->format == LOG_INHERIT ? STDOUT_FILENO + id : output->streams[id].write_fd;
    }
    if (route->merged)
        fds[STREAM_STDERR] = fds[STREAM_STDOUT];
    return 0;
}

void output_end(struct log *log, struct output *output)
{
    (void)log;
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        stream_end(&output->streams[id]);
}

void output_tap(struct output *output, bool tapped)
{
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        output->streams[id].tapped = tapped;
}

void output_recent(struct output *output, bool this_life, log_tap *each, void *context)
{
    if (output->traffic)
        recent_each(&output->traffic->recent, this_life, each, context, output);
}

bool output_has_pipe(const struct output *output, uint64_t inode)
{
    struct stat status;
    for (size_t i = 0; inode && i < COUNT_OF(output->streams); i++)
        if (fstat(output->streams[i].watch.fd, &status) == 0 && status.st_ino == inode)
            return true;
    return false;
}

uint64_t output_dropped(const struct output *output)
{
    return output->traffic ? output->traffic->dropped : 0;
}

void output_close(struct log *log, struct output *output)
{
    for (int id = STREAM_STDOUT; id <= STREAM_STDERR; id++)
        retire(log, output, id);
    if (output->traffic)
        buffer_free(&output->traffic->recent.records);
    free(output->traffic);
    output_init(output);
}
