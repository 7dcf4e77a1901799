// Divides the file into parts, each of them from one ring, and finds by their sizes the rings that
// filled. Nothing separates two parts, so one ends where the time falls or another CPU is named.
#ifndef STAGES_REPAIR_PARTS_H
#define STAGES_REPAIR_PARTS_H

#include "base/list.h"
#include "stages/repair/losses.h"

enum {
    SMALLEST_RING = 4096
};

// A position counts the kernel's own bytes. Records without a time do not show whose they are, so
// two parts can meet at any of these.
enum part_boundary {
    BOUNDARY_AFTER_TIMED,
    BOUNDARY_AT_FIRST_OPENING, // a header or a list of names, as a start writes them
    BOUNDARY_AT_LAST_OPENING,
    BOUNDARY_AT_TIMED,
    BOUNDARIES,
};

struct ring_part {
    uint64_t starts[BOUNDARIES];
    uint64_t ends[BOUNDARIES];
    uint64_t header_end; // after the last magic record before it
    uint64_t end_offset; // of its last timed record; 0 if that shows the ring to have room
    uint64_t first_ticks;
    uint64_t last_ticks;
    uint16_t cpu;
    bool is_split_by_size; // alone, which is no evidence where the rings are interleaved
};

// Where a part stood after a record that showed its CPU: it named that, or the thread that runs
// there.
struct cpu_evidence {
    uint64_t position;
    uint64_t offset;
    uint64_t ticks;
    uint64_t other_thread_at; // the position of the next event, which is another thread's; or 0
};

struct parts {
    struct heap *heap;
    struct ring_part current;
    struct cpu_evidence cpu_evidence;
    uint64_t position;
    uint64_t first_opening; // since the last timed record, unless they lie before it
    uint64_t last_opening;
    uint64_t header_end;
    uint64_t largest;    // of the sizes that a part must at least have
    bool is_interleaved; // a ring has more than one part
    struct list unnamed; // as large as a full ring, with no record that names their CPU
    struct ring_part last_of_cpu[REPAIR_MAX_CPUS];
};

// Whether the record is the first of the names that a start writes.
static inline bool parts_is_list_of_names(const struct fxt_record *record)
{
    return record->kind == FXT_KIND_KERNEL_OBJECT && record->type == FXT_OBJECT_PROCESS &&
           record->id == 0;
}

// `parts` starts as all zeros.
void parts_init(struct parts *parts, struct heap *heap);

// Ends the current part. The next starts with a record that was written at `ticks`.
void parts_start_next(struct parts *parts, uint64_t ticks);

// The same, where the time does not fall but another CPU is named. The records since the last that
// showed one can be of either, and count as the first's only if its ring is full with them
// and, where another ring follows, not without them.
void parts_start_next_cpu(struct parts *parts, uint64_t ticks);

// Where the time falls. That can show late, so another thread's events just before it can be of
// either part too.
void parts_start_earlier(struct parts *parts, uint64_t ticks);

// Before the record that first names the current part's CPU. If those before it fill a ring, and
// leave no room for it, they are another's.
void parts_start_named(struct parts *parts, size_t size, uint64_t ticks);

// Ends the current part, where no timed record follows at once.
void parts_end(struct parts *parts);

// Ends the last. A ring with nothing but wakeups can have followed it.
void parts_finish(struct parts *parts);

void parts_add_untimed(struct parts *parts, const struct fxt_record *record);

static inline void parts_add_timed(struct parts *parts, uint64_t offset, size_t size,
                                   uint64_t ticks, bool shows_cpu)
{
    parts->current.ends[BOUNDARY_AFTER_TIMED] = parts->position += size;
    parts->current.end_offset = offset + size;
    parts->current.last_ticks = max_u64(parts->current.last_ticks, ticks);
    if (shows_cpu)
        parts->cpu_evidence =
            (struct cpu_evidence){parts->position, parts->current.end_offset, ticks, 0};
}

// Before an event that does not show its CPU is added.
static inline void parts_see_other_thread(struct parts *parts)
{
    if (parts->cpu_evidence.other_thread_at == 0)
        parts->cpu_evidence.other_thread_at = parts->position;
}

// A writer reads the clock before it has its place, so a ring's times can step back a little. That
// is never half of a part that could have filled a ring.
static inline bool parts_time_falls(const struct parts *parts, uint64_t ticks,
                                    uint64_t ticks_per_second)
{
    const struct ring_part *part = &parts->current;
    if (ticks >= part->last_ticks)
        return false;
    const uint64_t size =
        part->ends[BOUNDARY_AFTER_TIMED] - part->starts[BOUNDARY_AT_FIRST_OPENING];
    const uint64_t most_step =
        size >= SMALLEST_RING / 2 ? (part->last_ticks - part->first_ticks) / 2 : UINT64_MAX;
    return ticks + min_u64(ticks_per_second / 10000, most_step) < part->last_ticks;
}

// Once the last part has ended, and all drops are among the losses.
void parts_find_full_rings(const struct parts *parts, uint64_t last_ticks, struct losses *losses);

#endif
