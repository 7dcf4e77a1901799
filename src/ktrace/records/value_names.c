#include "ktrace/records/value_names.h"

#include "base/bytes.h"
#include "fxt/names.h"

#include <inttypes.h>
#include <stdio.h>

// By the status's magnitude.
static const char *const ERRORS[] = {
    [1] = "INTERNAL",
    [2] = "NOT_SUPPORTED",
    [3] = "NO_RESOURCES",
    [4] = "NO_MEMORY",
    [6] = "INTERNAL_INTR_RETRY",
    [10] = "INVALID_ARGS",
    [11] = "BAD_HANDLE",
    [12] = "WRONG_TYPE",
    [13] = "BAD_SYSCALL",
    [14] = "OUT_OF_RANGE",
    [15] = "BUFFER_TOO_SMALL",
    [20] = "BAD_STATE",
    [21] = "TIMED_OUT",
    [22] = "SHOULD_WAIT",
    [23] = "CANCELED",
    [24] = "PEER_CLOSED",
    [25] = "NOT_FOUND",
    [26] = "ALREADY_EXISTS",
    [27] = "ALREADY_BOUND",
    [28] = "UNAVAILABLE",
    [30] = "ACCESS_DENIED",
    [40] = "IO",
    [41] = "IO_REFUSED",
    [42] = "IO_DATA_INTEGRITY",
    [43] = "IO_DATA_LOSS",
    [44] = "IO_NOT_PRESENT",
    [45] = "IO_OVERRUN",
    [46] = "IO_MISSED_DEADLINE",
    [47] = "IO_INVALID",
    [50] = "BAD_PATH",
    [51] = "NOT_DIR",
    [52] = "NOT_FILE",
    [53] = "FILE_BIG",
    [54] = "NO_SPACE",
    [55] = "NOT_EMPTY",
    [60] = "STOP",
    [61] = "NEXT",
    [62] = "ASYNC",
    [70] = "PROTOCOL_NOT_SUPPORTED",
    [71] = "ADDRESS_UNREACHABLE",
    [72] = "ADDRESS_IN_USE",
    [73] = "NOT_CONNECTED",
    [74] = "CONNECTION_REFUSED",
    [75] = "CONNECTION_RESET",
    [76] = "CONNECTION_ABORTED",
};

// Bits 4 to 22 depend on the type of the object, which no record gives.
static const char *const SIGNALS[32] = {
    "READABLE",      "WRITABLE",      "PEER_CLOSED",   "SIGNALED",      [23] = "HANDLE_CLOSED",
    "USER_SIGNAL_0", "USER_SIGNAL_1", "USER_SIGNAL_2", "USER_SIGNAL_3", "USER_SIGNAL_4",
    "USER_SIGNAL_5", "USER_SIGNAL_6", "USER_SIGNAL_7",
};

static const char *const FAULT_FLAGS[32] = {
    "WRITE", "USER", "GUEST", "INSTRUCTION", "NOT_PRESENT", "HW_FAULT", "SW_FAULT",
};

static const char *const STATES[KTRACE_STATES] = {
    "INITIAL", "READY", "RUNNING", "BLOCKED", "BLOCKED_READ_LOCK", "SLEEPING", "SUSPENDED", "DEATH",
};

static const char *const X86_EXCEPTIONS[] = {
    "divide error",
    "debug",
    "NMI",
    "breakpoint",
    "overflow",
    "bound range",
    "invalid opcode",
    "device not available",
    "double fault",
    NULL,
    "invalid TSS",
    "segment not present",
    "stack fault",
    "general protection",
    "page fault",
    NULL,
    "x87 error",
    "alignment check",
    "machine check",
    "SIMD error",
    "virtualization",
};

static void spell_status(char text[KTRACE_MAX_SPELLING], uint32_t status)
{
    const uint32_t magnitude = 0U - status;
    const char *error = magnitude < COUNT_OF(ERRORS) ? ERRORS[magnitude] : NULL;
    if (magnitude == -KTRACE_ERR_INTR_KILLED)
        error = "INTERNAL_INTR_KILLED";
    if (status == KTRACE_OK)
        snprintf(text, KTRACE_MAX_SPELLING, "ZX_OK");
    else if (error != NULL)
        snprintf(text, KTRACE_MAX_SPELLING, "ZX_ERR_%s", error);
    else if (KTRACE_OLD_STATUS - status < KTRACE_OLD_STATUSES)
        snprintf(text, KTRACE_MAX_SPELLING, "status -%" PRIu32, KTRACE_OLD_STATUS - status);
    else
        snprintf(text, KTRACE_MAX_SPELLING, "status %" PRId32, (int32_t)status);
}

static void spell_bits(char text[KTRACE_MAX_SPELLING], const char *const names[32], uint32_t bits)
{
    size_t length = 0;
    uint32_t nameless = bits;
    for (size_t bit = 0; bit < 32; bit++) {
        if ((bits >> bit & 1) == 0 || names[bit] == NULL)
            continue;
        length += (size_t)snprintf(text + length, KTRACE_MAX_SPELLING - length, "%s%s",
                                   length > 0 ? "|" : "", names[bit]);
        nameless &= ~(1U << bit);
    }
    if (bits == 0)
        snprintf(text, KTRACE_MAX_SPELLING, "NONE");
    else if (nameless != 0)
        snprintf(text + length, KTRACE_MAX_SPELLING - length, "%s%#" PRIx32, length > 0 ? "|" : "",
                 nameless);
}

void ktrace_spell(char text[KTRACE_MAX_SPELLING], enum ktrace_format format, uint32_t value)
{
    if (format == KTRACE_AS_STATUS)
        spell_status(text, value);
    else if (format == KTRACE_AS_SIGNALS)
        spell_bits(text, SIGNALS, value);
    else if (format == KTRACE_AS_FAULT_FLAGS)
        spell_bits(text, FAULT_FLAGS, value);
    else if (format == KTRACE_AS_STATE && value < KTRACE_STATES)
        snprintf(text, KTRACE_MAX_SPELLING, "%s", STATES[value]);
    else
        snprintf(text, KTRACE_MAX_SPELLING, "%" PRIu32, value);
}

static const char *x86_vector_meaning(enum ktrace_generation generation, uint32_t vector)
{
    static const char *const since_2018_05[] = {
        "APIC spurious", "APIC timer",     "APIC error",    "performance monitor",
        "IPI generic",   "IPI reschedule", "IPI interrupt", "IPI halt",
    };
    const uint32_t first_apic = 0xf0;
    const uint32_t monitor = 0xf3;
    const uint32_t interrupt = 0xf6;
    if (vector < COUNT_OF(X86_EXCEPTIONS))
        return X86_EXCEPTIONS[vector];
    // Two vectors were inserted, and each pushed those after it up by one.
    if (generation < KTRACE_GEN_2017_11 && vector >= monitor)
        vector++;
    if (generation < KTRACE_GEN_2018_05 && vector >= interrupt)
        vector++;
    return vector - first_apic < COUNT_OF(since_2018_05) ? since_2018_05[vector - first_apic]
                                                         : NULL;
}

void ktrace_spell_vector(char text[KTRACE_MAX_SPELLING], const struct ktrace_kernel *kernel,
                         uint32_t vector)
{
    const char *meaning =
        kernel->architecture == KTRACE_X86 ? x86_vector_meaning(kernel->generation, vector) : NULL;
    if (meaning != NULL)
        snprintf(text, KTRACE_MAX_SPELLING, "irq %#" PRIx32 " (%s)", vector, meaning);
    else
        snprintf(text, KTRACE_MAX_SPELLING, "irq %#" PRIx32, vector);
}

const char *ktrace_group_category(uint32_t group)
{
    static const char *const by_bit[] = {
        FXT_CATEGORY_META,    FXT_CATEGORY_LIFECYCLE, FXT_CATEGORY_SCHED, FXT_CATEGORY_TASKS,
        FXT_CATEGORY_IPC,     FXT_CATEGORY_IRQ,       FXT_CATEGORY_PROBE, FXT_CATEGORY_ARCH,
        FXT_CATEGORY_SYSCALL, FXT_CATEGORY_VM,
    };
    for (size_t bit = 0; bit < COUNT_OF(by_bit); bit++) {
        if (group == 1U << bit)
            return by_bit[bit];
    }
    return FXT_CATEGORY_UNKNOWN;
}
