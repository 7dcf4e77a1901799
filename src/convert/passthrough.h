// Copies input that is FXT already. A finished file comes out unchanged; a kernel's own buffer
// gets the repairs without which Perfetto or Fuchsia's reader would refuse or misread it.
#ifndef CONVERT_PASSTHROUGH_H
#define CONVERT_PASSTHROUGH_H

#include "base/options.h"
#include "base/stream.h"
#include "fxt/output.h"
#include "ktrace/head.h"
#include "report/report.h"

enum passthrough_stop {
    STILL_COPYING,
    STOPPED_AT_ZERO,
    STOPPED_AT_CUT,
};

struct passthrough {
    struct stream stream;
    struct fxt_output *output;
    struct report *report;
    const struct options *options;
    bool is_kernel_buffer;
    bool rate_is_per_millisecond;
    bool has_rate;
    uint64_t large_bytes_left; // of a record too long to hold
    uint64_t record_offset;
    enum passthrough_stop stop;
    bool tail_is_zeros;
    uint64_t first_ticks;
    uint64_t last_ticks;
};

// `head` is only looked at, so feed it too. On failure there is a message in `error`.
enum ktrace2fxt_status passthrough_open(struct passthrough *copy, struct heap *heap,
                                        const struct head *head, bool is_kernel_buffer,
                                        const struct options *options, struct fxt_output *output,
                                        struct report *report, char error[MAX_MESSAGE]);
void passthrough_feed(struct passthrough *copy, const uint8_t *bytes, size_t size);
void passthrough_finish(struct passthrough *copy);

#endif
