// The account of every record: each one read is converted, filtered, or dropped for a reason.
// Each is counted where it happens, so a record that is mislaid shows in the sum.
#ifndef KTRACE_RECORDS_RECORD_COUNTS_H
#define KTRACE_RECORDS_RECORD_COUNTS_H

#include "ktrace/records/events.h"

// Starts as all zeros.
struct record_counts {
    uint64_t read[KTRACE_KINDS];
    uint64_t converted[KTRACE_KINDS];
    uint64_t filtered[KTRACE_KINDS];
    uint64_t dropped[KTRACE_KINDS];
    uint64_t dropped_for[DROP_REASONS];
};

#endif
