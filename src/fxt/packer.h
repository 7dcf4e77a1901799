// Turns arguments and names from any source into the forms that the writer takes.
#ifndef FXT_PACKER_H
#define FXT_PACKER_H

#include "fxt/record.h"
#include "fxt/writer.h"

enum {
    FXT_PACKER_CACHE_BITS = 10
};

struct fxt_packer {
    struct fxt_writer *writer;
    struct map labels; // by the numbers of their two texts
    struct {
        uint32_t serial;
        struct interned *text; // NULL if there is no room for it
    } cache[1 << FXT_PACKER_CACHE_BITS];
    uint64_t words[FXT_MAX_ARG_WORDS];
};

struct fxt_packer *fxt_packer_new(struct fxt_writer *writer);

// The result is valid until the next call. Only if a record cannot hold its texts are they cut.
struct fxt_args fxt_pack_decoded(struct fxt_packer *packer, const struct fxt_decoded_arg *args,
                                 size_t count);
struct fxt_args fxt_pack_own(struct fxt_packer *packer, const struct fxt_arg *args, size_t count);

// What an argument says that was made for this writer.
struct fxt_decoded_arg fxt_decode_own(const struct fxt_writer *writer, struct fxt_arg arg);

// The label that has just these bytes.
struct fxt_label *fxt_pack_label(struct fxt_packer *packer, struct fxt_text category,
                                 struct fxt_text name);

// KEY_EMPTY if the text is none of the released keys.
enum arg_key fxt_key_of(struct fxt_packer *packer, struct fxt_text text);

#endif
