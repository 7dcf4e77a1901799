// What a kernel's switches, wakeups and losses become. It says where a run must end or can start
// though no switch was logged, and marks each loss. The calls come in time order.
#ifndef STAGES_REPAIR_SWITCHES_H
#define STAGES_REPAIR_SWITCHES_H

#include "stages/repair/rings.h"
#include "stages/repair/trackers.h"

struct repair_switches;

struct repair_switches *repair_switches_new(struct repair_trackers *trackers,
                                            const struct order *order, const struct rings *rings);

void repair_switches_note(struct repair_switches *switches, const struct order_note *note);
void repair_switches_put(struct repair_switches *switches, const struct order_switch *change,
                         uint64_t ticks);
void repair_switches_wake(struct repair_switches *switches, const struct ordered *wakeup,
                          uint64_t ticks);

#endif
