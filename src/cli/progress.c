#include "cli/progress.h"

#include "base/bytes.h"
#include "cli/message.h"

#include <stdio.h>
#include <time.h>

#define SECONDS_BETWEEN_UPDATES 0.2
#define FULL_BAR "##############################"

static double seconds_now(void)
{
    struct timespec now = {0};
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec / (double)NS_PER_SECOND;
}

// Each field has a fixed width, so that a line covers the one before it.
static void show(struct progress *progress, double now)
{
    const double elapsed = now - progress->started_at;
    const uint64_t rate = elapsed > 0 ? (uint64_t)((double)progress->done / elapsed) : 0;
    char bar[64] = "";
    if (progress->total > 0) {
        const int width = (int)sizeof FULL_BAR - 1;
        const int percent = (int)min_u64(progress->done * 100 / progress->total, 100);
        snprintf(bar, sizeof bar, "[%-*.*s] %3d%%  ", width, width * percent / 100, FULL_BAR,
                 percent);
    }
    fprintf(stderr, "\r%s%10s  %10s/s", bar, format_size(progress->done).text,
            format_size(rate).text);
    progress->shown_at = now;
}

void progress_start(struct progress *progress, uint64_t total)
{
    *progress = (struct progress){.is_on = true, .total = total, .started_at = seconds_now()};
    show(progress, progress->started_at);
}

void progress_add(struct progress *progress, uint64_t bytes)
{
    if (!progress->is_on)
        return;
    progress->done += bytes;
    const double now = seconds_now();
    if (now - progress->shown_at >= SECONDS_BETWEEN_UPDATES)
        show(progress, now);
}

void progress_end(struct progress *progress)
{
    if (!progress->is_on)
        return;
    show(progress, seconds_now());
    fputc('\n', stderr);
}
