// What a repair tells its caller, beside its warnings.
#ifndef STAGES_REPAIR_COUNTS_H
#define STAGES_REPAIR_COUNTS_H

#include "fxt/reader.h"

struct repair_counts {
    bool ends_in_damage;       // set by the caller before the end: the rest could not be read
    bool has_kernel;           // whose records were repaired
    struct fxt_extent written; // of what went straight to an output, past the next stage

    // Why records were left out.
    uint64_t malformed;
    uint64_t too_deep;
    uint64_t wild_times;
    uint64_t unpaired_flows;
    uint64_t early_wakeups; // of a thread that did not block after all
    uint64_t earlier_trace;
    uint64_t skipped_records; // padding, and all of a second save
    uint64_t skipped_bytes;
};

#endif
