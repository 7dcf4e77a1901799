#include "fxt/packer.h"

struct fxt_packer *fxt_packer_new(struct fxt_writer *writer)
{
    struct fxt_packer *packer = heap_alloc(writer->strings->heap, 1, sizeof *packer);
    packer->writer = writer;
    map_init(&packer->labels, writer->strings->heap);
    return packer;
}

static struct interned *find_text(const struct fxt_packer *packer, struct fxt_text text,
                                  bool may_add)
{
    return interner_find(&packer->writer->strings->interner, text.bytes,
                         (uint16_t)min_size(text.length, FXT_MAX_STRING_LENGTH), may_add);
}

// Returns NULL if the text is new and the writer's table is full.
static struct interned *intern(struct fxt_packer *packer, struct fxt_text text)
{
    if (text.serial == 0)
        return find_text(packer, text, fxt_has_free_refs(packer->writer));
    const size_t slot = cache_slot(text.serial, FXT_PACKER_CACHE_BITS);
    if (packer->cache[slot].serial != text.serial) {
        packer->cache[slot].serial = text.serial;
        packer->cache[slot].text = find_text(packer, text, fxt_has_free_refs(packer->writer));
    }
    return packer->cache[slot].text;
}

enum arg_key fxt_key_of(struct fxt_packer *packer, struct fxt_text text)
{
    const struct interned *known =
        text.serial != 0 ? intern(packer, text) : find_text(packer, text, false);
    return known != NULL && known->ref < ARG_KEYS ? (enum arg_key)known->ref : KEY_EMPTY;
}

struct fxt_label *fxt_pack_label(struct fxt_packer *packer, struct fxt_text category,
                                 struct fxt_text name)
{
    struct fxt_label wanted = {0, intern(packer, category), intern(packer, name)};
    wanted.category = wanted.category != NULL ? wanted.category : find_text(packer, category, true);
    wanted.name = wanted.name != NULL ? wanted.name : find_text(packer, name, true);
    const uint64_t key = join_words(wanted.category->number, wanted.name->number);
    struct fxt_label *label = map_get(&packer->labels, key);
    if (label == NULL) {
        label = heap_alloc(packer->labels.heap, 1, sizeof *label);
        *label = wanted;
        map_put(&packer->labels, key, label);
    }
    return label;
}

// What does not fit is only counted.
struct packing_cursor {
    struct fxt_packer *packer;
    size_t size;
    size_t longest; // text
};

static void put_word_at(const struct packing_cursor *cursor, size_t at, uint64_t word)
{
    if (at < FXT_MAX_ARG_WORDS)
        cursor->packer->words[at] = word;
}

// Returns its length.
static size_t put_inline(struct packing_cursor *cursor, struct fxt_text text)
{
    const size_t length = min_size(text.length, cursor->longest);
    if (cursor->size + fxt_words_for(length) <= FXT_MAX_ARG_WORDS)
        fxt_put_text(cursor->packer->words + cursor->size, text.bytes, length);
    cursor->size += fxt_words_for(length);
    return length;
}

// Returns the text's ref.
static uint64_t put_string(struct packing_cursor *cursor, struct fxt_text text, bool will_recur)
{
    struct fxt_writer *writer = cursor->packer->writer;
    struct interned *known = will_recur && text.length > 0 ? intern(cursor->packer, text) : NULL;
    if (known != NULL && (known->ref != 0 || fxt_has_free_refs(writer)))
        return fxt_string_ref(writer, known);
    const size_t length = put_inline(cursor, text);
    return length > 0 ? FXT_INLINE_STRING | length : 0;
}

static void put_arg(struct packing_cursor *cursor, const struct fxt_decoded_arg *arg)
{
    const size_t at = cursor->size++;
    const uint64_t name = put_string(cursor, arg->name, true);
    uint64_t value = (uint32_t)arg->value;
    if (arg->type == FXT_ARG_STRING) {
        value = put_string(cursor, arg->text, arg->text.serial != 0);
    } else if (fxt_arg_is_wide(arg->type)) {
        put_word_at(cursor, cursor->size++, arg->value);
        value = 0;
    } else if (arg->text.length > 0) {
        const size_t length = put_inline(cursor, arg->text);
        value = arg->type == FXT_ARG_BLOB ? length : value;
    }
    put_word_at(cursor, at,
                fxt_put(FXT_ARG_TYPE, arg->type) | fxt_put(FXT_ARG_NAME, name) |
                    fxt_put(FXT_ARG_VALUE, value) | fxt_put(FXT_ARG_WORDS, cursor->size - at));
}

struct fxt_args fxt_pack_decoded(struct fxt_packer *packer, const struct fxt_decoded_arg *args,
                                 size_t count)
{
    for (size_t longest = (size_t)FXT_MAX_ARG_WORDS * FXT_WORD;; longest /= 2) {
        struct packing_cursor cursor = {packer, 0, longest};
        for (size_t i = 0; i < count; i++)
            put_arg(&cursor, &args[i]);
        if (cursor.size <= FXT_MAX_ARG_WORDS)
            return (struct fxt_args){packer->words, (uint16_t)cursor.size, (uint8_t)count};
    }
}

static struct fxt_text text_at(const struct fxt_writer *writer, uint64_t ref)
{
    const struct interned *text = ref != 0 ? writer->texts.items[ref - 1] : NULL;
    return text != NULL ? (struct fxt_text){text->text, text->length, 0} : fxt_text_of("");
}

struct fxt_decoded_arg fxt_decode_own(const struct fxt_writer *writer, struct fxt_arg arg)
{
    const enum fxt_arg_type type = (enum fxt_arg_type)fxt_get(arg.header, FXT_ARG_TYPE);
    const uint64_t text = type == FXT_ARG_STRING ? fxt_get(arg.header, FXT_ARG_STRING_REF) : 0;
    return (struct fxt_decoded_arg){type, text_at(writer, fxt_get(arg.header, FXT_ARG_NAME)),
                                    text_at(writer, text), fxt_arg_value(arg)};
}

struct fxt_args fxt_pack_own(struct fxt_packer *packer, const struct fxt_arg *args, size_t count)
{
    size_t size = 0;
    if (fxt_has_free_refs(packer->writer)) {
        for (size_t i = 0; i < count; size += fxt_arg_words(args[i++])) {
            packer->words[size] = args[i].header;
            packer->words[size + 1] = args[i].value;
        }
        return (struct fxt_args){packer->words, (uint16_t)size, (uint8_t)count};
    }
    // Some refs may be only lent.
    struct fxt_decoded_arg decoded[FXT_MAX_ARGS];
    for (size_t i = 0; i < count; i++)
        decoded[i] = fxt_decode_own(packer->writer, args[i]);
    return fxt_pack_decoded(packer, decoded, count);
}
