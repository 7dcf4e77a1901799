// The account of every record: each one read is converted, filtered, or dropped for a reason.
#ifndef REPORT_LEDGER_H
#define REPORT_LEDGER_H

#include "ktrace/events.h"

enum drop_reason {
    DROP_TOO_DEEP,
    DROP_WILD_TIME,
    DROP_MALFORMED,
    DROP_UNSUPPORTED,
    DROP_REPEATED,
    DROP_REASONS,
};

// Starts as all zeros.
struct ledger {
    uint64_t read[KTRACE_KINDS];
    uint64_t filtered[KTRACE_KINDS];
    uint64_t dropped[KTRACE_KINDS];
    uint64_t dropped_for[DROP_REASONS];
};

#endif
