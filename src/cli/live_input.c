#include "cli/live_input.h"

#include "cli/interrupt.h"

#include <errno.h>

enum {
    PIECE_BYTES = 4096,
    BUSY_BYTES = 256 * 1024, // in one tick: so many push each other through without help
    TICK_NS = 50 * 1000 * 1000,
};

struct live_input {
    live_take_fn *take;
    void *context;
    uint8_t piece[PIECE_BYTES];
    size_t size;
    size_t bytes_this_tick;
    bool is_behind; // bytes have come since the last catching up
    bool is_over;
    struct worker ticker;
#ifdef WORKER_HAS_THREADS
    mtx_t lock;
#endif
};

static void hand_over(struct live_input *live, bool is_all_for_now)
{
    live->is_over |= !live->take(live->context, live->piece, live->size, is_all_for_now);
    live->size = 0;
    live->is_behind = !is_all_for_now;
}

#ifdef WORKER_HAS_THREADS

static void tick(void *context)
{
    struct live_input *live = context;
    for (bool is_over = false; !is_over;) {
        thrd_sleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
        mtx_lock(&live->lock);
        if (!live->is_over && live->is_behind && live->bytes_this_tick < BUSY_BYTES)
            hand_over(live, true);
        live->bytes_this_tick = 0;
        is_over = live->is_over;
        mtx_unlock(&live->lock);
    }
}

static void start_ticker(struct live_input *live)
{
    if (mtx_init(&live->lock, mtx_plain) != thrd_success)
        return;
    live->ticker = (struct worker){.task = tick, .context = live};
    worker_start(&live->ticker);
    if (live->ticker.has_thread)
        worker_run(&live->ticker);
}

static void set_locked(struct live_input *live, bool is_locked)
{
    if (live->ticker.has_thread)
        (is_locked ? mtx_lock : mtx_unlock)(&live->lock);
}

static void stop_ticker(struct live_input *live)
{
    worker_stop(&live->ticker);
    if (live->ticker.task != NULL)
        mtx_destroy(&live->lock);
}

#else
#define start_ticker(live) (void)(live)
#define set_locked(live, is_locked) (void)(live)
#define stop_ticker(live) (void)(live)
#endif

void live_input_pump(struct input *input, live_take_fn *take, void *context)
{
    struct live_input live = {.take = take, .context = context};
    start_ticker(&live);
    for (bool is_over = false; !is_over;) {
        errno = 0;
        const int byte = interrupt_has_ended_input() ? EOF : getc(input->file);
        set_locked(&live, true);
        if (byte != EOF)
            live.piece[live.size++] = (uint8_t)byte;
        else
            input_note_end(input, errno);
        live.bytes_this_tick++;
        live.is_behind = true;
        if (!live.is_over && (byte == EOF || live.size == PIECE_BYTES))
            hand_over(&live, false);
        is_over = live.is_over |= byte == EOF;
        set_locked(&live, false);
    }
    stop_ticker(&live);
}
