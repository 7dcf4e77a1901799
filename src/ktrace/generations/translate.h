// Turns a legacy record of any generation into the event form of May 2019.
#ifndef KTRACE_GENERATIONS_TRANSLATE_H
#define KTRACE_GENERATIONS_TRANSLATE_H

#include "ktrace/records/frame.h"

struct ktrace_translator {
    const struct ktrace_kernel *kernel;
    uint32_t last_exit_code_plus_1[KTRACE_MAX_CPUS]; // for the short VCPU records
};

// Fills in the event's words as the record has them and, for a name, `text`.
void ktrace_unpack(struct ktrace_event *event, char text[KTRACE_MAX_NAME + 1],
                   enum ktrace_generation generation, const struct ktrace_frame *frame,
                   const uint8_t *record);

// Returns false if it may have changed the words; true if records with this tag need only the
// same kind and traits.
bool ktrace_translate(struct ktrace_translator *translator, struct ktrace_event *event);

// Until 2018-05-07 a switch had a 16-bit CPU and a 16-bit state. Bits 8 to 15 are the state now,
// and that is never 0.
static inline bool ktrace_is_old_switch_word(uint32_t word)
{
    return (word & 0xff00) == 0 && word >> 16 < KTRACE_STATE_DEATH;
}

static inline uint32_t ktrace_switch_word(uint8_t cpu, uint8_t state, uint8_t out_priority,
                                          uint8_t in_priority)
{
    return cpu | (uint32_t)state << 8 | (uint32_t)out_priority << 16 | (uint32_t)in_priority << 24;
}

#endif
