#include "import/common/lookahead.h"

#include "base/bytes.h"

enum {
    KOID_BITS = 1 << 15
};

static uint64_t first_to_search(const struct ktrace_window *window,
                                const struct ktrace_event *event)
{
    return ktrace_window_position(window, event) + (event->kind == KTRACE_GAP);
}

const struct ktrace_event *lookahead_switch_on(const struct ktrace_window *window,
                                               const struct ktrace_event *event, uint8_t cpu,
                                               struct switch_search *search)
{
    const uint64_t start = first_to_search(window, event);
    for (search->position = max_u64(search->position, start); search->position < window->added;
         search->position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, search->position);
        if (ahead->kind == KTRACE_CONTEXT_SWITCH && ktrace_switch_of(ahead).cpu == cpu) {
            search->is_after_gap = search->after_last_gap > start;
            return ahead;
        }
        if (lookahead_ends_segment(ahead))
            break;
        if (ahead->kind == KTRACE_GAP)
            search->after_last_gap = search->position + 1;
    }
    return NULL;
}

const struct ktrace_event *lookahead_near_switch(const struct ktrace_window *window,
                                                 const struct ktrace_event *event)
{
    for (uint64_t distance = 1; distance < LOOKAHEAD_NEAR; distance++) {
        const struct ktrace_event *ahead = lookahead_at(window, event, distance);
        if (ahead == NULL || ahead->kind == KTRACE_GAP)
            break;
        if (ahead->kind == KTRACE_CONTEXT_SWITCH)
            return ahead;
    }
    return NULL;
}

bool lookahead_process_of(const struct ktrace_window *window, uint32_t koid, uint32_t *pid)
{
    const uint64_t end = min_u64(window->added, window->taken + 2 * KTRACE_BATCH_SIZE);
    for (uint64_t position = window->taken; position < end; position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, position);
        if (ahead->a == koid &&
            (ahead->kind == KTRACE_THREAD_CREATE || ahead->kind == KTRACE_PROC_START)) {
            *pid = ahead->b;
            return true;
        }
    }
    return false;
}

// The CPUs and threads that are accounted for. Koids that share a bit only cost an inference.
struct placed_set {
    bool cpus[KTRACE_MAX_CPUS];
    uint8_t koids[KOID_BITS / 8];
};

static void place(struct placed_set *placed, uint8_t cpu, uint32_t koid)
{
    placed->cpus[cpu] = true;
    placed->koids[koid % KOID_BITS / 8] |= (uint8_t)(1U << koid % 8);
}

// Whether the event names a thread that is not accounted for.
static bool has_unplaced_thread(const struct placed_set *placed, const struct ktrace_event *event)
{
    return ktrace_has_thread(event) && event->id != 0 &&
           (placed->koids[event->id % KOID_BITS / 8] & 1U << event->id % 8) == 0;
}

void lookahead_steady_threads(const struct ktrace_window *window, const struct ktrace_event *event,
                              struct steady_threads *steady)
{
    struct placed_set placed = {0};
    const uint64_t start = first_to_search(window, event);
    uint64_t end = start;
    for (; end < window->added && !lookahead_ends_segment(ktrace_window_at(window, end)); end++) {
        if (ktrace_window_at(window, end)->kind != KTRACE_CONTEXT_SWITCH)
            continue;
        const struct ktrace_switch change = ktrace_switch_of(ktrace_window_at(window, end));
        steady->has_switches = true;
        place(&placed, change.cpu, change.out.koid);
        place(&placed, change.cpu, change.in.koid);
    }
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        if (steady->known[cpu] != 0)
            place(&placed, (uint8_t)cpu, (uint32_t)steady->known[cpu]);
    }

    // Most events name no CPU. If only one of the other CPUs is in a syscall, that one logged them.
    const struct placed_set at_first = placed;
    bool is_in_syscall[KTRACE_MAX_CPUS] = {0};
    uint32_t in_syscall_count = 0;
    uint8_t in_syscall_xor = 0; // with a count of 1, that CPU
    for (uint64_t position = start; position < end && steady->has_switches; position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, position);
        uint8_t cpu = 0;
        const bool has_cpu = ktrace_event_cpu(ahead, &cpu);
        const bool is_entry = ahead->kind == KTRACE_SYSCALL_ENTER;
        if ((is_entry || ahead->kind == KTRACE_SYSCALL_EXIT) && !at_first.cpus[cpu] &&
            is_in_syscall[cpu] != is_entry) {
            is_in_syscall[cpu] = is_entry;
            in_syscall_count = is_entry ? in_syscall_count + 1 : in_syscall_count - 1;
            in_syscall_xor ^= cpu;
        }
        cpu = has_cpu ? cpu : in_syscall_xor;
        if ((has_cpu || in_syscall_count == 1) && !placed.cpus[cpu] &&
            has_unplaced_thread(&placed, ahead)) {
            steady->found[cpu] = ahead->id;
            place(&placed, cpu, ahead->id);
        }
    }
}
