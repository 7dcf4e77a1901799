#include "fxt/output.h"

#include "base/bytes.h"
#include "base/hints.h"
#include "fxt/layout.h"

#include <string.h>

enum {
    PIECE_WORDS = 32768,
    SMALL_PIECE_WORDS = 4096,
};

void fxt_output_init(struct fxt_output *output, struct heap *heap, ktrace2fxt_write_fn *write,
                     void *context)
{
    *output = (struct fxt_output){.write = write, .context = context, .piece_words = PIECE_WORDS};
    output->filling = heap_alloc(heap, PIECE_WORDS + FXT_ROOM_WORDS, FXT_WORD);
    output->resting = heap_alloc(heap, PIECE_WORDS + FXT_ROOM_WORDS, FXT_WORD);
    output->next = output->filling;
    output->limit = output->filling + PIECE_WORDS;
}

void fxt_output_use_small_pieces(struct fxt_output *output)
{
    output->piece_words = SMALL_PIECE_WORDS;
    output->limit = output->filling + SMALL_PIECE_WORDS;
}

void fxt_output_flush(struct fxt_output *output)
{
    uint64_t *piece = output->filling;
    const size_t filled = (size_t)(output->next - piece);
    // Files take whole, aligned pieces fastest, so what lies past the limit starts the next.
    const size_t words = min_size(filled, output->piece_words);
    if (words > 0 && !output->failed) {
        for (size_t i = 0; i < words && !host_is_little_endian(); i++)
            piece[i] = load_le64((const uint8_t *)&piece[i]);
        output->failed = !output->write(output->context, piece, words * FXT_WORD);
        output->bytes += words * FXT_WORD;
    }
    output->next = piece;
    // After a failed write the piece before it may still be in use.
    if (words > 0 && !output->failed) {
        output->filling = output->resting;
        output->resting = piece;
        memcpy(output->filling, piece + words, (filled - words) * FXT_WORD);
        output->next = output->filling + (filled - words);
    }
    output->limit = output->filling + output->piece_words;
}

void fxt_output_finish(struct fxt_output *output)
{
    while (output->next != output->filling)
        fxt_output_flush(output);
}

NEVER_INLINE void fxt_output_copy_slow(struct fxt_output *output, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += FXT_WORD) {
        *fxt_output_room(output) = load_le64(bytes + at);
        output->next++;
    }
}
