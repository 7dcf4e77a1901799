// The figures of one conversion, and their JSON form. docs/command-line.md describes the fields,
// which scripts depend on.
#ifndef PIPELINE_REPORT_H
#define PIPELINE_REPORT_H

#include "base/diagnostics.h"
#include "ktrace/records/record_counts.h"

struct tally {
    uint64_t read;
    uint64_t converted;
    uint64_t filtered;
    uint64_t dropped;
};

// Starts as all zeros, but for the two texts.
struct report {
    const char *file; // or NULL
    const char *generation;
    const char *architecture; // "" if it does not matter
    uint64_t input_bytes;
    uint64_t bytes_skipped;
    uint64_t ticks_per_second;
    uint64_t duration_ns;
    uint32_t cpus;
    bool buffer_full;
    struct tally fxt_records; // of input that is FXT already
    uint64_t output_bytes;
    uint64_t output_records;
    struct record_counts counts;
    struct diagnostics diagnostics;
};

struct tally report_total(const struct report *report);
void report_print(const struct report *report, struct printer *printer);

#endif
