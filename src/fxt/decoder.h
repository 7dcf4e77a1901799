// Decodes one FXT record into named fields, with its string and thread references resolved.
// It never reads past the bytes that it is given, whatever they hold.
#ifndef FXT_DECODER_H
#define FXT_DECODER_H

#include "fxt/record.h"

struct fxt_decoder {
    uint64_t given_rate;  // unless 0, it stands for every provider's; set it before any event
    uint64_t definitions; // records that may have changed what a header means
    struct viewer_clock clock;
    struct fxt_tables tables;
    struct fxt_record record;
    struct fxt_decoded_arg args[FXT_MAX_ARGS];
    struct fxt_shape *shapes;
};

void fxt_decoder_init(struct fxt_decoder *decoder, struct heap *heap);

// Decodes the record at `bytes`, and applies it to the tables. `size` is at least one word, and is
// the whole record, except that a large record's payload may be left out. The result is valid
// until the next call, and for as long as `bytes` is.
struct fxt_record *fxt_decode(struct fxt_decoder *decoder, const uint8_t *bytes, size_t size);

// Where the word after a usable event's arguments lies in its bytes.
size_t fxt_event_extra_at(const struct fxt_record *event);

#endif
