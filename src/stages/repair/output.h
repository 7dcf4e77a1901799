// Where repaired records go: each is decoded with the kernel's first definitions of its strings and
// threads, and handed to the next stage.
#ifndef STAGES_REPAIR_OUTPUT_H
#define STAGES_REPAIR_OUTPUT_H

#include "base/diagnostics.h"
#include "fxt/encoder.h"
#include "fxt/output.h"

// Why records were left out.
struct repair_counts {
    bool ends_in_damage; // set by the caller before the end: the rest could not be read
    bool has_kernel;     // whose records were repaired
    uint64_t malformed;
    uint64_t wild_times;
    uint64_t unpaired_flows;
    uint64_t early_wakeups; // of a thread that did not block after all
    uint64_t earlier_trace;
    uint64_t skipped_records; // padding, and all of a second save
    uint64_t skipped_bytes;
};

struct repair_output {
    struct fxt_sink sink;
    struct fxt_output *direct; // that the sink only copies to, or NULL
    struct repair_counts *counts;
    struct diagnostics *diagnostics;
    struct fxt_decoder decoder;
    struct fxt_draft draft;
    uint32_t provider;
    uint64_t ticks_per_second;
    uint64_t nanosecond; // the fewest ticks that Perfetto always tells apart
    uint64_t offset;     // counts on from the input's end, so that each record has its own
};

// Valid until the next call. Records that are made here need no decoder, and do not disturb it.
struct fxt_record *repair_decode(struct repair_output *output, const uint8_t *bytes, size_t size);
void repair_put(struct repair_output *output, struct fxt_record *record);

// Starts a draft of a new record, in place of any other.
struct fxt_record *repair_draft(struct repair_output *output, enum fxt_kind kind, uint8_t type,
                                struct fxt_koids thread, uint64_t ticks);
void repair_put_draft(struct repair_output *output);

#endif
