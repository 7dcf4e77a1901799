// Reads a kernel's records in file order, where each CPU's ring lies in one part or several, for
// what only that order shows: the evidence of each loss, and who runs on a CPU before its next
// switch. parts.h and gaps.h place the losses that leave no record of their own.
#ifndef STAGES_REPAIR_RINGS_H
#define STAGES_REPAIR_RINGS_H

#include "fxt/names.h"
#include "stages/repair/losses.h"

struct rings;

// `provider` is the name of the one that copied the records, or NULL for a kernel's own buffer.
struct rings *rings_new(struct scratch *scratch, struct order *order, uint64_t ticks_per_second,
                        const char *provider);

// Every record goes to one of these, before it is put in order. One that is left out counts as
// untimed.
void rings_see_event(struct rings *rings, const struct fxt_record *event);
void rings_see_scheduling(struct rings *rings, const struct fxt_record *record);
void rings_see_untimed(struct rings *rings, const struct fxt_record *record);

// Before a complete event is seen: whether nothing can have been logged inside it.
bool rings_is_quiet_inside(const struct rings *rings, const struct fxt_record *event);

// More events of the same thread, each less than this many ticks after the one before, would only
// make the last event's part longer. They can be seen at once, by their size and the last one's
// time. The step is far too short for an outlier, and 0 where each event must be seen alone.
uint64_t rings_streak_step(const struct rings *rings, const struct fxt_record *event);
void rings_see_streak(struct rings *rings, const struct fxt_record *event, size_t size,
                      uint64_t ticks);

// The bytes before the first header, and the latest time in them.
void rings_see_leftovers(struct rings *rings, uint64_t size, uint64_t last_ticks);
void rings_see_hole(struct rings *rings, uint64_t offset);
void rings_see_bad_record(struct rings *rings, uint64_t offset);

// For the first records after a later header: the offset of that, if this one shows it to be
// another save's, which cat has joined to the first; else 0.
uint64_t rings_find_join(struct rings *rings, const struct fxt_record *record,
                         bool has_other_strings);

// Whether the records so far make it likely that some ring has this time, give or take `margin`.
bool rings_may_have_time(const struct rings *rings, uint64_t ticks, uint64_t margin);

struct rings_ending {
    uint64_t ticks_per_second;
    bool is_damaged;          // the rest could not be read
    uint64_t overflow_offset; // of its provider's notice of a full buffer, or 0
    struct time_span others;  // in which other providers wrote events, in the kernel's ticks
    uint64_t others_start;    // the earliest start of those events
};

// Returns from when to when this trace was written, and leaves its notes in the order.
struct time_span rings_finish(struct rings *rings, struct rings_ending ending,
                              struct diagnostics *diagnostics);

// Once they are finished.
const struct losses *rings_losses(const struct rings *rings);

// An idle thread for the CPU: its own, or failing that any.
struct fxt_koids rings_idle_thread(const struct rings *rings, uint16_t cpu);

static inline bool rings_is_notice_of_drops(const struct fxt_record *event)
{
    return event->type == FXT_COMPLETE && fxt_text_is(event->name, FXT_NAME_DROP_STATS) &&
           fxt_text_is(event->category, FXT_CATEGORY_META);
}

struct switch_side rings_side_of(const struct fxt_record *record, bool is_incoming);

#endif
