#include "ktrace/generations/clock_offsets.h"

#include "ktrace/generations/translate.h"

#include <stdlib.h>

enum {
    CONVINCING_STEPS = 3
};

// Sums of a few hundred such differences cannot overflow.
#define LARGEST_DIFFERENCE (INT64_C(1) << 52)

void ktrace_clocks_see(struct ktrace_handovers *handovers, const struct ktrace_event *event)
{
    uint8_t cpu = 0;
    if (handovers->count == COUNT_OF(handovers->list) || !ktrace_is_logged_irqs_off(event) ||
        !ktrace_event_cpu(event, &cpu) || event->ticks > INT64_MAX)
        return;
    const int64_t ticks = (int64_t)event->ticks - (int64_t)handovers->last_ticks;
    if (handovers->last_ticks != 0 && cpu != handovers->last_cpu &&
        llabs(ticks) < LARGEST_DIFFERENCE)
        handovers->list[handovers->count++] =
            (struct ktrace_handover){ticks, handovers->last_cpu, cpu};
    handovers->last_ticks = event->ticks;
    handovers->last_cpu = cpu;
}

// A stalled CPU steps time back now and then. One whose clock is off does so at nearly every
// handover in one direction, and so at nearly half of all.
static bool steps_back_often(const struct ktrace_handovers *handovers, int64_t slack)
{
    size_t all[KTRACE_MAX_CPUS] = {0};
    size_t back[KTRACE_MAX_CPUS] = {0};
    for (size_t i = 0; i < handovers->count; i++) {
        const struct ktrace_handover *handover = &handovers->list[i];
        all[handover->from]++;
        all[handover->to]++;
        back[handover->from] += handover->ticks < -slack;
        back[handover->to] += handover->ticks < -slack;
    }
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        if (back[cpu] >= CONVINCING_STEPS && back[cpu] * 4 > all[cpu])
            return true;
    }
    return false;
}

// What one handover says of a CPU's offset.
struct bound {
    int64_t offset;
    bool is_upper;
};

static int compare_bounds(const void *left, const void *right)
{
    const struct bound *a = left;
    const struct bound *b = right;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : a->is_upper - b->is_upper;
}

// The offset that meets the most bounds. That of a CPU already `solved` is preferred.
static int64_t best_offset(struct bound *bounds, size_t count, const struct ktrace_kernel *kernel,
                           const bool *solved, int64_t slack)
{
    qsort(bounds, count, sizeof *bounds, compare_bounds);
    size_t best = 0; // the offset lies just below this bound
    for (ptrdiff_t i = 0, met = 0, most = 0; i < (ptrdiff_t)count; i++) {
        met += bounds[i].is_upper ? -1 : 1;
        best = met > most ? (size_t)i + 1 : best;
        most = met > most ? met : most;
    }
    const int64_t low = bounds[best > 0 ? best - 1 : 0].offset;
    const int64_t high = bounds[min_size(best, count - 1)].offset;
    for (size_t cpu = 0; cpu < kernel->cpu_count; cpu++) {
        const int64_t offset = kernel->clock_offsets[cpu];
        if (solved[cpu] && (best == 0 || offset >= low - slack) &&
            (best == count || offset <= high + slack))
            return offset;
    }
    return low + (high - low) / 2;
}

// Makes the offset that most CPUs have 0.
static void centre_offsets(struct ktrace_kernel *kernel, const bool *solved)
{
    int64_t *offsets = kernel->clock_offsets;
    int64_t common = 0;
    int64_t lowest = 0;
    int64_t highest = 0;
    for (size_t cpu = 0, most = 0; cpu < kernel->cpu_count; cpu++) {
        size_t sharers = 0;
        for (size_t other = 0; other < kernel->cpu_count; other++)
            sharers += solved[other] && offsets[other] == offsets[cpu];
        common = sharers > most ? offsets[cpu] : common;
        most = sharers > most ? sharers : most;
        lowest = offsets[cpu] < lowest ? offsets[cpu] : lowest;
        highest = offsets[cpu] > highest ? offsets[cpu] : highest;
    }
    for (size_t cpu = 0; cpu < kernel->cpu_count; cpu++)
        offsets[cpu] -= solved[cpu] ? common : 0;
    kernel->clock_spread = (uint64_t)(highest - lowest);
}

void ktrace_clocks_estimate(struct ktrace_kernel *kernel, const struct ktrace_handovers *handovers,
                            struct heap *heap)
{
    const int64_t slack = (int64_t)ktrace_clock_slack(kernel->ticks_per_second);
    if (!steps_back_often(handovers, slack))
        return;
    struct bound *bounds = heap_alloc(heap, handovers->count, sizeof *bounds);
    int64_t *offsets = kernel->clock_offsets;
    bool solved[KTRACE_MAX_CPUS] = {0};
    size_t links[KTRACE_MAX_CPUS] = {0}; // handovers with the CPUs that are solved
    for (size_t i = 0; i < handovers->count; i++)
        kernel->cpu_count = (uint32_t)max_u64(
            kernel->cpu_count, max_u64(handovers->list[i].from, handovers->list[i].to) + 1);
    // The CPU with the most links is solved next, against all before it.
    for (size_t cpu = handovers->list[0].from; !solved[cpu];) {
        size_t count = 0;
        for (size_t i = 0; i < handovers->count; i++) {
            const struct ktrace_handover *handover = &handovers->list[i];
            const bool is_to = handover->to == cpu;
            const uint8_t other = is_to ? handover->from : handover->to;
            if (!is_to && handover->from != cpu)
                continue;
            links[other]++;
            if (solved[other])
                bounds[count++] = (struct bound){
                    offsets[other] + (is_to ? handover->ticks : -handover->ticks), is_to};
        }
        offsets[cpu] = count > 0 ? best_offset(bounds, count, kernel, solved, slack) : 0;
        solved[cpu] = true;
        for (size_t other = 0, most = 0; other < kernel->cpu_count; other++) {
            if (!solved[other] && links[other] > most) {
                cpu = other;
                most = links[other];
            }
        }
    }
    heap_free(heap, bounds);
    centre_offsets(kernel, solved);
}

static uint64_t without_offset(uint64_t ticks, int64_t offset)
{
    return offset > 0 ? max_u64(subtract_saturating(ticks, (uint64_t)offset), 1)
                      : min_u64(ticks + (uint64_t)-offset, INT64_MAX);
}

// The time of the first irqs-off record after the one at `place`, or 0.
static uint64_t next_irqs_off_time(const struct ktrace_kernel *kernel,
                                   const struct ktrace_place *place)
{
    struct ktrace_frame frame;
    for (size_t at = place->frame.size;
         ktrace_next_exact(place->framer, place->bytes, place->size, &at, &frame);
         at += frame.size) {
        struct ktrace_event event = {.kind = (uint8_t)frame.kind};
        uint8_t cpu = 0;
        if (!ktrace_is_logged_irqs_off(&event))
            continue;
        ktrace_unpack(&event, NULL, kernel->generation, &frame, place->bytes + at);
        ktrace_event_cpu(&event, &cpu);
        return without_offset(event.ticks, kernel->clock_offsets[cpu]);
    }
    return 0;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return max_u64(a, b) - min_u64(a, b);
}

uint64_t ktrace_clocks_align(const struct ktrace_kernel *kernel, const struct ktrace_event *event,
                             uint64_t previous, const struct ktrace_place *place)
{
    uint8_t cpu = 0;
    const bool has_cpu = ktrace_event_cpu(event, &cpu);
    if (ktrace_is_logged_irqs_off(event))
        return without_offset(event->ticks, kernel->clock_offsets[cpu]);
    const uint64_t next = next_irqs_off_time(kernel, place);
    const uint64_t latest = next != 0 ? next + kernel->clock_spread / 4 : UINT64_MAX;
    uint64_t best = event->ticks;
    uint64_t least = UINT64_MAX;
    for (size_t other = 0; other < kernel->cpu_count; other++) {
        const uint64_t ticks = without_offset(event->ticks, kernel->clock_offsets[other]);
        const uint64_t apart = min_u64(distance(ticks, previous != 0 ? previous : next),
                                       distance(ticks, next != 0 ? next : previous));
        const uint64_t doubt = has_cpu && other == cpu ? apart / 16 : apart;
        if (ticks <= latest && doubt < least) {
            least = doubt;
            best = ticks;
        }
    }
    return best;
}
