// What every tracker may read and none may change: the capture, and where in it the import stands.
#ifndef IMPORT_COMMON_CONTEXT_H
#define IMPORT_COMMON_CONTEXT_H

#include "ktrace/reader.h"

// A segment is a part of the trace with nothing much missing: a pause or a hole ends one.
struct import_context {
    struct heap *heap;
    struct diagnostics *diagnostics;
    struct fxt_strings *strings;
    const struct options *options;
    const struct ktrace_kernel *kernel; // this and the window: NULL for a kernel's FXT
    const struct ktrace_window *window;
    bool logs_wakeups;
    bool has_small_koids;
    uint64_t nanosecond; // the fewest ticks that Perfetto always tells apart
    uint64_t segment;    // from 1
    uint64_t segment_start;
    uint64_t gaps; // of any size, so far
};

#endif
