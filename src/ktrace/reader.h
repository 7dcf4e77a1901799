// Reads a ktrace capture of any generation, in pieces of any size, into a window of events.
//
// It checks every tag and time, finds its way back after damage, leaves out what an earlier run
// left in the buffer, and adds a KTRACE_GAP event wherever records are missing. It warns of each.
#ifndef KTRACE_READER_H
#define KTRACE_READER_H

#include "base/options.h"
#include "base/stream.h"
#include "ktrace/audit.h"
#include "ktrace/head.h"
#include "ktrace/pause.h"
#include "ktrace/timing.h"
#include "ktrace/translate.h"
#include "ktrace/wrapped.h"

struct ktrace_sink {
    ktrace_take_fn *take;
    // If not NULL, is shown each name as it enters the window, long before it is taken.
    void (*foresee)(void *context, const struct ktrace_event *event, const char *text);
    void *context;
};

// A stretch of bytes that are no records of this run. Whether it is a hole or a dump's tail shows
// only when a record follows it, or the input ends.
struct ktrace_hole {
    bool is_open;
    bool follows_events;
    bool may_be_remainder; // of a record whose start was overwritten
    bool has_cut_start;    // it starts with the tag of a record whose rest is missing
    bool is_one_byte_repeated;
    uint8_t first_byte;
    uint64_t start;
    uint64_t nonzero_end; // where the last byte that is not zero ends
    uint64_t stale_records;
};

// A tag that has been checked once.
struct ktrace_known_tag {
    uint32_t tag;
    uint8_t kind;
    uint8_t traits;
};

struct ktrace_reader {
    struct ktrace_kernel kernel;
    struct ktrace_window window;
    struct ktrace_timing timing;
    uint64_t input_size;    // this and the next two are complete after ktrace_reader_finish()
    uint64_t bytes_skipped; // not part of any record that was read
    bool buffer_was_full;

    struct ktrace_sink sink;
    struct warnings *warnings;
    struct stream stream;
    struct ktrace_framer framer;
    struct ktrace_translator translator;
    struct ktrace_unwrapper unwrapper;
    struct ktrace_pauses pauses;
    struct ktrace_hole hole;
    struct ktrace_audit audit;
    uint64_t start;        // of the capture, behind any bytes that lead it
    uint64_t last_aligned; // the latest time, where the clocks differ
    bool has_settled_origin;
    struct ktrace_known_tag *known_tags;

    uint64_t vcpu_exit_names_seen;  // a bit for each code
    uint64_t timeless_are_fresh_to; // spares a list of names a search for each
    uint64_t second_capture_at;     // 0 if there is none
};

// `head` must be what sniff_input() calls INPUT_KTRACE; it is only looked at, so feed it too.
// Returns BAD_INPUT or BAD_OPTION, with a message in `error`, if the capture cannot be read. The
// reader must not move afterwards.
enum ktrace2fxt_status ktrace_reader_open(struct ktrace_reader *reader, const struct head *head,
                                          const struct options *options,
                                          struct fxt_strings *strings, struct warnings *warnings,
                                          struct ktrace_sink sink, char error[MAX_MESSAGE]);
void ktrace_reader_feed(struct ktrace_reader *reader, const uint8_t *bytes, size_t size);
void ktrace_reader_finish(struct ktrace_reader *reader);

#endif
