// Turns a decoded event, scheduling record, kernel object or provider's record, perhaps changed,
// back into bytes. Its strings and threads are written inline, so it means the same wherever it
// goes in its provider's sections.
#ifndef FXT_ENCODER_H
#define FXT_ENCODER_H

#include "fxt/decoder.h"

// A record that can be changed. It must not move, as `record` points into it.
struct fxt_draft {
    struct fxt_record record;
    struct fxt_decoded_arg args[FXT_MAX_ARGS];
    size_t size; // so far, while it is encoded
    uint8_t bytes[FXT_MAX_RECORD_WORDS * FXT_WORD];
};

// The draft's texts are the record's, and last as long.
struct fxt_record *fxt_draft_start(struct fxt_draft *draft, const struct fxt_record *record);

// Replaces the argument of that name, or adds it unless there are 15 already.
void fxt_draft_set_arg(struct fxt_draft *draft, const char *name, enum fxt_arg_type type,
                       uint64_t value);

// Makes one side of a switch the idle thread.
void fxt_draft_make_idle(struct fxt_draft *draft, bool is_incoming, struct fxt_koids idle);

// Sets the record's `bytes`, `size` and `header`. Only if the record cannot hold its texts inline
// are they cut.
void fxt_draft_encode(struct fxt_draft *draft);

#endif
