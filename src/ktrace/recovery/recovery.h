// What the reader knows of the bytes that are no records of this run. classify.h decides what the
// bytes at one place are, and holes.h what a run of bad ones means.
#ifndef KTRACE_RECOVERY_RECOVERY_H
#define KTRACE_RECOVERY_RECOVERY_H

#include "base/diagnostics.h"
#include "ktrace/records/window.h"
#include "ktrace/recovery/timing.h"

// The most bytes that a decision looks at.
enum {
    KTRACE_MAX_LOOKAHEAD = 4096
};

enum record_class {
    RECORD_IS_GOOD,
    RECORD_IS_PADDING,
    RECORD_HAS_WILD_TIME, // a record but for its time
    RECORD_IS_CUT,        // the input ends inside a record
    RECORD_IS_STALE,      // a record of an earlier run
    RECORD_IS_NOTHING,
};

// A run of bytes that are no records of this run. Whether it is a hole or a dump's tail shows
// only when a record follows it, or the input ends.
struct ktrace_hole {
    bool is_open;
    bool follows_events;
    bool may_be_remainder; // of a record whose start was overwritten
    bool has_cut_start;    // it starts with the tag of a record whose rest is missing
    enum ktrace_hole_content content;
    bool is_one_byte_repeated;
    uint8_t first_byte;
    uint64_t start;
    uint64_t nonzero_end; // where the last byte that is not zero ends
    uint64_t stale_records;
};

struct ktrace_recovery {
    struct ktrace_window *window;
    const struct ktrace_kernel *kernel;
    struct diagnostics *diagnostics;
    struct ktrace_timing timing;
    struct ktrace_hole hole;
    uint64_t start;                   // of the capture, after any bytes that lead it
    uint64_t vcpu_exit_names_seen;    // a bit for each code
    uint64_t timeless_are_current_to; // spares a list of names a search for each
    uint64_t second_capture_at;       // 0 if there is none

    uint64_t input_size;    // this and the next two are complete after ktrace_judge_ending()
    uint64_t bytes_skipped; // not part of any record that was read
    bool buffer_was_full;
};

#endif
