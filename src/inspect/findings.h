// What an inspection finds wrong or worth saying. Each kind is kept once, with a count, a message
// on its first occurrence and the offsets of the first few, so memory is fixed.
#ifndef INSPECT_FINDINGS_H
#define INSPECT_FINDINGS_H

#include "base/printer.h"

enum finding_kind {
    // The file is damaged: records are lost or unreadable.
    FINDING_CUT_RECORD,
    FINDING_ZERO_SIZE_RECORD,
    FINDING_BAD_RECORD,
    FINDING_UNDEFINED_STRING,
    FINDING_UNDEFINED_THREAD,
    FINDING_UNDEFINED_PROVIDER,
    FINDING_TABLES_FULL,

    // The records can be read, but Perfetto would drop them or show them wrongly.
    FINDING_NO_MAGIC,
    FINDING_TIME_OVERFLOW,
    FINDING_COUNTER_NOT_NUMERIC,
    FINDING_SLICE_ENDS_BEFORE_START,
    FINDING_SLICE_UNNAMED,
    FINDING_SLICE_NEVER_ENDS,
    FINDING_END_WITHOUT_BEGIN,
    FINDING_SLICE_OVERLAP,
    FINDING_SLICE_TOO_DEEP,
    FINDING_SLICE_OFF_CPU,
    FINDING_THREAD_UNNAMED,
    FINDING_PROCESS_UNNAMED,
    FINDING_THREAD_ID_ZERO,
    FINDING_THREAD_ID_COLLISION,
    FINDING_THREAD_SPLIT,
    FINDING_SWITCH_UNSORTED,
    FINDING_SWITCH_CHAIN_BROKEN,
    FINDING_SWITCH_IN_WHILE_RUNNING,
    FINDING_SWITCH_OUT_WHILE_NOT_RUNNING,
    FINDING_WAKEUP_WHILE_RUNNING,
    FINDING_BAD_THREAD_STATE,
    FINDING_FLOW_NO_SLICE,
    FINDING_FLOW_STALE_SLICE,
    FINDING_FLOW_WITHOUT_BEGIN,
    FINDING_FLOW_ID_IN_USE,
    FINDING_FLOW_TO_ITSELF,
    FINDING_FLOW_NEVER_ENDS,

    // Worth knowing, but no fault of the file.
    FINDING_BUFFER_FULL,
    FINDING_NO_EVENTS,
    FINDING_UNKNOWN_RECORD,
    FINDING_LARGE_RECORD,
    FINDING_FILTER_MATCHED_NOTHING,
    FINDING_INCONSISTENT_TRACE,

    FINDING_KINDS,
    FINDING_FIRST_INCONSISTENCY = FINDING_NO_MAGIC,
    FINDING_FIRST_NOTE = FINDING_BUFFER_FULL,
};

enum {
    FINDING_MAX_MESSAGE = 768,
    FINDING_MAX_OFFSETS = 8,
};

struct finding {
    struct ktrace2fxt_warning warning;
    uint64_t offsets[FINDING_MAX_OFFSETS];
    char message[FINDING_MAX_MESSAGE];
};

// Starts as all zeros.
struct findings {
    struct finding of_kind[FINDING_KINDS];
};

// Counts an occurrence. Only the first of a kind is formatted, and its message ends with the
// offset. Whatever the format puts in must be safe to print.
void findings_add(struct findings *findings, enum finding_kind kind, uint64_t offset,
                  const char *format, ...) PRINTF_LIKE(4);

// For what has no place in the file.
void findings_add_general(struct findings *findings, enum finding_kind kind, const char *message);

static inline bool findings_have(const struct findings *findings, enum finding_kind kind)
{
    return findings->of_kind[kind].warning.count > 0;
}

static inline void findings_forget(struct findings *findings, enum finding_kind kind)
{
    findings->of_kind[kind].warning.count = 0;
}

// Replaces the inconsistencies with one note that points to --check.
void findings_fold_inconsistencies(struct findings *findings);

bool findings_have_damage(const struct findings *findings);

// Returns finding number `index`, from 0, or NULL past the last.
const struct finding *findings_get(const struct findings *findings, size_t index);

#endif
