#include "ktrace/recovery/pause.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <inttypes.h>

enum {
    MAX_WATCHED_THREADS = 256,
    LONG_LIST = 8,
    // Events flow before the list is written, but only for an instant.
    EVENTS_BEFORE_LIST = 32,
    MAX_SEARCH = KTRACE_WINDOW_SIZE / 2,
};

void ktrace_pauses_see_name(struct ktrace_pauses *pauses, const struct ktrace_event *event,
                            const char *text)
{
    if (event->kind == KTRACE_SYSCALL_NAME && strcmp(text, "ktrace_control") == 0)
        pauses->control_syscall_plus_1 = event->id + 1;
    const bool is_in_kernel = event->kind == KTRACE_THREAD_NAME && event->a == 0 &&
                              (event->traits & KTRACE_NO_PROCESS) == 0;
    if (event->kind != KTRACE_KTHREAD_NAME && !is_in_kernel)
        return;

    // Under another name, the id is a new thread's.
    const uint64_t key = join_words((uint32_t)hash_text(text, strlen(text), 0), event->id);
    const char *last_list = map_get(&pauses->list_of_thread, key);
    // In a list as long as a real kernel's, one repeat may be old data in an unwritten slot.
    if (last_list == &pauses->lists[pauses->current_list] &&
        (++pauses->repeats > 1 || pauses->list_of_thread.count < LONG_LIST)) {
        pauses->repeats = 0;
        pauses->current_list ^= 1;
        pauses->is_due = true;
    }
    if (last_list != NULL || pauses->list_of_thread.count < MAX_WATCHED_THREADS)
        map_put(&pauses->list_of_thread, key, &pauses->lists[pauses->current_list]);
}

static bool is_stop_call(const struct ktrace_pauses *pauses, const struct ktrace_event *event)
{
    return event->kind == KTRACE_SYSCALL_ENTER &&
           ktrace_tiny_number(event) + 1 == pauses->control_syscall_plus_1;
}

// A name that follows its thread's or process's creation is not part of a list.
static bool is_creation(const struct ktrace_event *event)
{
    return event->kind == KTRACE_THREAD_CREATE || event->kind == KTRACE_PROC_CREATE;
}

// The position of the earliest event that can be the last before the pause.
static uint64_t find_search_start(const struct ktrace_pauses *pauses,
                                  const struct ktrace_window *window)
{
    const uint64_t lowest =
        max_u64(pauses->searched_to, subtract_saturating(window->added, MAX_SEARCH));
    uint64_t position = window->added - 1;
    size_t events_since_name = 0;
    while (position > lowest && events_since_name < EVENTS_BEFORE_LIST) {
        const struct ktrace_event *event = ktrace_window_at(window, --position);
        if (is_stop_call(pauses, event))
            break;
        if (ktrace_has_time(event))
            events_since_name++;
        else if (position == lowest || !is_creation(ktrace_window_at(window, position - 1)))
            events_since_name = 0;
    }
    return position;
}

void ktrace_mark_pause(struct ktrace_pauses *pauses, struct ktrace_window *window,
                       uint64_t ticks_per_second, struct diagnostics *diagnostics)
{
    pauses->is_due = false;
    uint64_t place = 0; // after the last event before the widest gap
    uint64_t stopped = 0;
    uint64_t resumed = 0;
    uint64_t latest = 0;
    uint64_t after_previous = 0;
    for (uint64_t position = find_search_start(pauses, window); position < window->added;
         position++) {
        const struct ktrace_event *event = ktrace_window_at(window, position);
        if (!ktrace_has_time(event))
            continue;
        if (after_previous != 0 && subtract_saturating(event->ticks, latest) > resumed - stopped) {
            place = after_previous;
            stopped = latest;
            resumed = event->ticks;
        }
        latest = max_u64(latest, event->ticks);
        after_previous = position + 1;
    }
    pauses->searched_to = window->added - 1;
    if (place == 0)
        return;
    const uint64_t offset = ktrace_window_at(window, place)->offset;
    ktrace_window_insert_gap(window, place, KTRACE_GAP_PAUSE, offset, resumed)->ticks = stopped;
    pauses->searched_to++; // the gap has moved the last event on
    const uint64_t microseconds = ticks_to_ns(resumed - stopped, ticks_per_second) / 1000;
    diagnostics_add(diagnostics, DIAG_PAUSED, offset,
                    "tracing was paused for %" PRIu64 ".%03" PRIu64 " ms at byte %" PRIu64
                    "; nothing is known of that time",
                    microseconds / 1000, microseconds % 1000, offset);
}
