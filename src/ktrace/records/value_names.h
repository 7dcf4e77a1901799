// The kernel's numbers in words: statuses, signals, fault flags, thread states, vectors, groups.
#ifndef KTRACE_RECORDS_VALUE_NAMES_H
#define KTRACE_RECORDS_VALUE_NAMES_H

#include "ktrace/records/kernel.h"

enum {
    KTRACE_OK = 0,
    KTRACE_ERR_INTR_RETRY = -6,
    KTRACE_ERR_TIMED_OUT = -21,
    KTRACE_ERR_CANCELED = -23,
    KTRACE_ERR_PEER_CLOSED = -24,
    KTRACE_ERR_INTR_KILLED = -502,
    KTRACE_SIGNAL_HANDLE_CLOSED = 1 << 23,
    KTRACE_VECTOR_PAGE_FAULT = 14,
    KTRACE_MAX_SPELLING = 256
};

// Spells a value whose format is KTRACE_AS_STATE or later: "ZX_ERR_TIMED_OUT",
// "READABLE|PEER_CLOSED". What has no name is given as a number.
void ktrace_spell(char text[KTRACE_MAX_SPELLING], enum ktrace_format format, uint32_t value);

// "irq 0xf1 (APIC timer)", or "irq 0x20".
void ktrace_spell_vector(char text[KTRACE_MAX_SPELLING], const struct ktrace_kernel *kernel,
                         uint32_t vector);

// Whether the vector is an exception, which the running thread causes, rather than an interrupt.
static inline bool ktrace_is_exception(const struct ktrace_kernel *kernel, uint32_t vector)
{
    const uint32_t nmi_and_machine_check = 1U << 2 | 1U << 18;
    return vector < 32 && kernel->architecture == KTRACE_X86 &&
           (nmi_and_machine_check >> vector & 1) == 0;
}

// "kernel:sched" for KTRACE_GROUP_SCHED; "kernel:unknown" for what is not one group.
const char *ktrace_group_category(uint32_t group);

#endif
