// What a conversion has to tell its user. Each kind is kept once, with a count and the message of
// its first occurrence.
#ifndef REPORT_WARNINGS_H
#define REPORT_WARNINGS_H

#include "base/printer.h"

enum warning_kind {
    WARN_BUFFER_FULL,
    WARN_PAUSED,
    WARN_ZERO_TAIL,
    WARN_STALE_TAIL,
    WARN_REWOUND,
    WARN_NO_HEADER,
    WARN_UNKNOWN_EVENT,
    WARN_UNSUPPORTED,
    WARN_UNKNOWN_STATE,
    WARN_ASSUMED_GENERATION,
    WARN_ASSUMED_ARCHITECTURE,
    WARN_ASSUMED_IDLE,
    WARN_MISSING_SWITCH,
    WARN_THREAD_LIMIT,
    WARN_DEPTH_LIMIT,
    WARN_CHANNEL_LIMIT,
    WARN_MESSAGE_LIMIT,
    WARN_FLOW_LIMIT,
    WARN_NAME_LIMIT,
    WARN_NOTHING_MATCHED,
    WARN_ALREADY_FXT,
    WARN_RATE_REPAIRED,
    WARN_LEADING_BYTES,
    WARN_CLOCKS_DIFFER,
    WARN_REPEATED,
    WARN_MISSING_RECORDS,
    WARN_CUT,
    WARN_HOLE,
    WARN_WILD_TIME,
    WARN_BAD_RECORD,
    WARN_JOINED,
    WARNING_KINDS,
};

enum {
    MAX_MESSAGE = 1024
};

// Starts as all zeros.
struct warnings {
    struct ktrace2fxt_warning list[WARNING_KINDS]; // in order of first occurrence
    size_t count;
    struct ktrace2fxt_warning *by_kind[WARNING_KINDS];
    char messages[WARNING_KINDS][MAX_MESSAGE];
};

void add_warning(struct warnings *warnings, enum warning_kind kind, uint64_t offset,
                 const char *format, ...) PRINTF_LIKE(4);

bool warnings_tell_of_damage(const struct warnings *warnings);

#endif
