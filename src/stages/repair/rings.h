// Reads a kernel's records in file order, where each CPU's ring lies in one part or several, for
// what only that order shows. It works out which CPU wrote each record and who runs there before
// its next switch, and leaves notes of that in the order. parts.h and pauses.h find the losses that
// leave no record.
#ifndef STAGES_REPAIR_RINGS_H
#define STAGES_REPAIR_RINGS_H

#include "base/diagnostics.h"
#include "stages/repair/order.h"

struct rings;

struct rings *rings_new(struct scratch *scratch, struct order *order, uint64_t ticks_per_second);

// Every record goes to one of these, before it is put in order. One that is left out counts as
// untimed.
void rings_see_event(struct rings *rings, const struct fxt_record *event);
void rings_see_scheduling(struct rings *rings, const struct fxt_record *record);
void rings_see_untimed(struct rings *rings, const struct fxt_record *record);

// More events of the same thread, each less than this many ticks after the one before, would only
// make the last event's part longer. They can be seen at once, by their size and the last one's
// time. The step is far too short for a leap, and 0 where each event must be seen alone.
uint64_t rings_streak_step(const struct rings *rings, const struct fxt_record *event);
void rings_see_streak(struct rings *rings, size_t size, uint64_t ticks);

void rings_finish(struct rings *rings, uint64_t rate, bool ends_in_damage,
                  struct diagnostics *diagnostics);

// Once they are finished.
uint64_t rings_last_ticks(const struct rings *rings);
uint64_t rings_cpu_0_filled(const struct rings *rings); // UINT64_MAX if its ring never did
bool rings_pause_between(const struct rings *rings, uint64_t from, uint64_t to);

// An idle thread for the CPU: its own, or failing that any.
struct fxt_koids rings_idle_thread(const struct rings *rings, uint16_t cpu);

struct switch_side rings_side_of(const struct fxt_record *record, bool is_incoming);

#endif
