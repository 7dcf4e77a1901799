#include "analysis/why/candidates.h"

enum {
    REMEMBERED = 1024,
    MOST_UNDER_WAY = 16, // of the syscalls that began before a wait
};

struct recent_wake {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t track;
    uint32_t queue; // 0 for a futex's
};

struct recent_wakes {
    const struct trace *trace;
    uint64_t count;
    uint64_t *open; // by track: the place of its last
    struct recent_wake ring[REMEMBERED];
};

struct recent_wakes *recent_wakes_new(const struct trace *trace)
{
    struct recent_wakes *wakes = heap_alloc(trace->heap, 1, sizeof *wakes);
    wakes->trace = trace;
    wakes->open = heap_alloc(trace->heap, trace_track_count(trace), sizeof *wakes->open);
    return wakes;
}

void recent_wakes_add(struct recent_wakes *wakes, const struct item *item, bool is_of_futex)
{
    if (item->type == ITEM_END && is_of_futex) {
        const uint64_t place = wakes->open[item->track];
        if (wakes->count - place <= REMEMBERED &&
            wakes->ring[place % REMEMBERED].track == item->track)
            wakes->ring[place % REMEMBERED].end_ns = item->ns;
    } else if (item->type <= ITEM_BEGIN && (is_of_futex || item->lock != 0)) {
        if (is_of_futex)
            wakes->open[item->track] = wakes->count;
        wakes->ring[wakes->count++ % REMEMBERED] =
            (struct recent_wake){item->ns, item->type == ITEM_SPAN ? item->end_ns : UINT64_MAX,
                                 item->track, is_of_futex ? 0 : item->lock};
    }
}

static bool may_have_ended(const struct trace *trace, const struct recent_wake *wake,
                           const struct doubtful_wait *wait)
{
    if (wake->track == wait->track || wake->start_ns > wait->to_ns || wake->end_ns < wait->from_ns)
        return false;
    if (wake->queue != 0)
        return wake->queue == wait->queue;
    return wait->is_for_futex &&
           trace_thread(trace, wake->track)->process == trace_thread(trace, wait->track)->process;
}

struct possible_wakers recent_wakes_find(const struct recent_wakes *wakes,
                                         const struct doubtful_wait *wait)
{
    struct possible_wakers found = {.count = 0};
    const uint64_t oldest = subtract_saturating(wakes->count, REMEMBERED);
    size_t earlier = 0;
    for (uint64_t place = wakes->count;
         place-- > oldest && found.count < MAX_CANDIDATES && earlier < MOST_UNDER_WAY;) {
        const struct recent_wake *wake = &wakes->ring[place % REMEMBERED];
        earlier += wake->start_ns < wait->from_ns;
        bool is_new = may_have_ended(wakes->trace, wake, wait);
        for (size_t i = 0; is_new && i < found.count; i++)
            is_new = found.tracks[i] != wake->track;
        if (is_new)
            found.tracks[found.count++] = wake->track;
    }
    return found;
}
