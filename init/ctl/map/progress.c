#include "progress.h"

#include "../console.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define FRAME_TIME (100 * MILLISECOND)
#define ERASE_LINE "\r\033[K"

enum {
    WIDEST_BAR = 30,
    SHUTTLE_WIDTH = 4
};

void progress_begin(struct progress *progress)
{
    /* Someone who types the items needs the line. */
    *progress = (struct progress){.is_enabled = isatty(STDERR_FILENO) && !isatty(STDIN_FILENO),
                                  .began_at = console_now()};
}

static void write_figures(struct buffer *out, const struct progress *progress, uint64_t total,
                          uint64_t elapsed)
{
    buffer_format(out, total ? " %" PRIu64 "/%" PRIu64 : " %" PRIu64 " done", progress->done,
                  total);
    if (progress->failed)
        buffer_format(out, ", %" PRIu64 " failed", progress->failed);
    buffer_string(out, ", ");
    duration_describe(out, elapsed / FRAME_TIME * FRAME_TIME);
    if (progress->done && progress->done < total && elapsed > SECOND) {
        buffer_string(out, ", about ");
        uint64_t left = elapsed / progress->done * (total - progress->done);
        duration_describe(out, (left / SECOND + 1) * SECOND);
        buffer_string(out, " left");
    }
}

static void draw(struct progress *progress, uint64_t total, bool is_final)
{
    uint64_t now = console_now(), elapsed = now - progress->began_at;
    progress->due_at = now + FRAME_TIME;
    if (progress->is_mid_line)
        return;
    char words[128], text[320];
    struct buffer figures = BUFFER_OVER(words), line = BUFFER_OVER(text);
    write_figures(&figures, progress, total, elapsed);
    size_t columns = MAX(console_columns(STDERR_FILENO), 1) - 1;
    figures.length = MIN(figures.length, columns);
    size_t width = MIN(WIDEST_BAR, columns - figures.length);
    size_t from = total || !width ? 0 : elapsed / FRAME_TIME % width;
    size_t to = total ? width * MIN(progress->done, total) / total : from + SHUTTLE_WIDTH;
    buffer_string(&line, ERASE_LINE);
    for (size_t i = 0; i < width; i++)
        buffer_string(&line, i >= from && i < to ? "█" : "░");
    buffer_string(&line, buffer_text(&figures));
    buffer_string(&line, is_final ? "\n" : "");
    console_write(STDERR_FILENO, line.data, line.length);
    progress->is_shown = !is_final;
}

void progress_draw(struct progress *progress, uint64_t total)
{
    draw(progress, total, false);
}

void progress_postpone(struct progress *progress)
{
    if (progress->is_enabled)
        progress->due_at = console_now() + FRAME_TIME;
}

void progress_erase(struct progress *progress)
{
    if (progress->is_shown)
        console_write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
    progress->is_shown = false;
}

void progress_end(struct progress *progress, uint64_t total)
{
    if (progress->is_enabled && progress->done)
        draw(progress, total, true);
    else
        progress_erase(progress);
}
