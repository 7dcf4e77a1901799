// Turns one input, of any kind, into the records of a whole trace.
#ifndef PIPELINE_SOURCE_H
#define PIPELINE_SOURCE_H

#include "fxt/problems.h"
#include "pipeline/capture.h"
#include "pipeline/sniff.h"
#include "stages/repair/framer.h"
#include "stages/repair/repair.h"

// Set the first group and leave the rest zero. It must not move.
struct source {
    struct request *request;
    struct report *report;
    enum input_kind kind;
    struct fxt_sink next;
    struct fxt_output *direct; // takes FXT as bytes, where `next` would only copy it; or NULL
    bool repairs;              // a kernel's records; else they are only watched for losses
    bool writes_trace;

    struct capture_pass capture;
    struct fxt_output converted; // from the importer to the reader
    struct fxt_reader reader;
    struct kernel_framer framer; // before the reader, where there may be a kernel's records
    bool awaits_header;
    size_t banner_left; // of a file that no framer reads
    bool lacks_magic;
    struct fxt_review review;
    struct repair_counts left_out;
};

// `head` is only looked at, so feed it too. On failure there is a message in `error`, and nothing
// has been written.
enum ktrace2fxt_status source_open(struct source *source, const struct head *head,
                                   char error[MAX_MESSAGE]);
void source_feed(struct source *source, const uint8_t *bytes, size_t size);
void source_catch_up(struct source *source);

// Hands over the last records, and adds the input's account to the report.
void source_finish(struct source *source);

#endif
