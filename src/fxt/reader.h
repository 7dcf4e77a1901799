// Reads a stream of FXT that arrives in pieces of any size, and hands over each record, decoded,
// with its offset. Records of unknown types are handed over too, and stepped over by their size.
// A large record's payload is never held, so memory does not depend on it.
#ifndef FXT_READER_H
#define FXT_READER_H

#include "base/stream.h"
#include "fxt/decoder.h"

// The record is valid only during the call.
typedef void fxt_record_fn(void *context, const struct fxt_record *record, uint64_t offset);

enum fxt_ending {
    FXT_ENDING_WHOLE,
    FXT_ENDING_CUT,       // inside a record; a very large one has been handed over by then
    FXT_ENDING_ZERO_SIZE, // at a record of no words, past which nothing can be framed
};

struct fxt_reader {
    struct fxt_decoder decoder;
    struct stream stream;
    fxt_record_fn *on_record;
    void *context;
    uint64_t payload_to_skip;

    // Complete after fxt_reader_finish().
    uint64_t records;
    uint64_t unknown_records;
    enum fxt_ending ending;
    uint64_t ending_offset; // of the record at fault
};

void fxt_reader_init(struct fxt_reader *reader, struct heap *heap, fxt_record_fn *on_record,
                     void *context);
void fxt_reader_feed(struct fxt_reader *reader, const uint8_t *bytes, size_t size);
void fxt_reader_finish(struct fxt_reader *reader);

#endif
