// --dump for ktrace: one line for each record, in file order, with the fields of the event table.
// It follows the names and the context switches, to say whose each record is.
#ifndef ANALYSIS_DUMP_DUMP_KTRACE_H
#define ANALYSIS_DUMP_DUMP_KTRACE_H

#include "analysis/dump/dump.h"
#include "ktrace/reader.h"

struct ktrace_dump {
    struct ktrace_reader reader;
    struct task_table *tasks;

    struct dump *dump;
    struct fxt_strings strings;
    struct map names;          // by the kind and id of their name record
    struct map kernel_threads; // by address; all have tid 0, which tells none apart
    struct trace_thread *running[KTRACE_MAX_CPUS]; // NULL if not known
    uint64_t searched_to[KTRACE_MAX_CPUS]; // for a CPU's first switch: a position in the window

    struct memo *tiny_records;
    struct memo *spelled_fields;
    uint64_t renamings; // of all but threads and processes

    struct head *head;          // so far, if the reader was opened before that was full; else NULL
    size_t judged;              // the bytes that it was opened with
    struct diagnostics *untold; // what is assumed on the way
};

// Takes all zeros, and fails as ktrace_reader_open() does.
enum ktrace2fxt_status ktrace_dump_open(struct ktrace_dump *ktrace, struct dump *dump,
                                        const struct head *head, struct diagnostics *diagnostics,
                                        char error[MAX_MESSAGE]);
void ktrace_dump_feed(struct ktrace_dump *ktrace, const uint8_t *bytes, size_t size);
void ktrace_dump_finish(struct ktrace_dump *ktrace);

#endif
