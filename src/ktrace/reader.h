// Reads a ktrace capture of any generation, in pieces of any size, into a window of events.
//
// It checks every tag and time, finds its way back after damage, leaves out what an earlier run
// left in the buffer, and adds a KTRACE_GAP event wherever records are missing. It warns of each.
#ifndef KTRACE_READER_H
#define KTRACE_READER_H

#include "base/options.h"
#include "base/stream.h"
#include "ktrace/fast_reader.h"
#include "ktrace/generations/translate.h"
#include "ktrace/generations/wrapped.h"
#include "ktrace/records/head.h"
#include "ktrace/recovery/audit.h"
#include "ktrace/recovery/pause.h"
#include "ktrace/recovery/recovery.h"

struct ktrace_sink {
    ktrace_take_fn *take;
    // If not NULL, is shown each name as it enters the window, long before it is taken.
    void (*preview_name)(void *context, const struct ktrace_event *event, const char *text);
    void *context;
};

struct ktrace_reader {
    struct ktrace_kernel kernel;
    struct ktrace_window window;
    struct ktrace_recovery recovery;

    struct ktrace_sink sink;
    struct diagnostics *diagnostics;
    struct stream stream;
    struct ktrace_fast_reader fast;
    struct ktrace_framer framer;
    struct ktrace_translator translator;
    struct ktrace_unwrapper unwrapper;
    struct ktrace_pauses pauses;
    struct ktrace_audit audit;
    uint64_t last_aligned; // the latest time, where the clocks differ
    bool has_settled_origin;
    bool is_catching_up;
};

// `head` must be what sniff_input() calls INPUT_KTRACE; it is only looked at, so feed it too.
// Returns BAD_INPUT or BAD_OPTION, with a message in `error`, if the capture cannot be read. The
// reader must not move afterwards.
enum ktrace2fxt_status ktrace_reader_open(struct ktrace_reader *reader, const struct head *head,
                                          const struct options *options,
                                          struct fxt_strings *strings,
                                          struct diagnostics *diagnostics, struct ktrace_sink sink,
                                          char error[MAX_MESSAGE]);
// For a reader that was opened before its head was full: judges the kernel again by a longer one,
// which starts at the capture's header.
void ktrace_reader_revise(struct ktrace_reader *reader, const struct head *head,
                          const struct options *options, struct diagnostics *diagnostics);
void ktrace_reader_feed(struct ktrace_reader *reader, const uint8_t *bytes, size_t size);
// Has the sound records so far taken, without waiting for what follows them.
void ktrace_reader_catch_up(struct ktrace_reader *reader);
void ktrace_reader_finish(struct ktrace_reader *reader);

#endif
