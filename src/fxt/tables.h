// What an FXT file's records refer back to: each provider's strings, threads and tick rate.
// Memory follows the indexes in use, up to FXT_TABLES_MAX_BYTES for all providers together.
#ifndef FXT_TABLES_H
#define FXT_TABLES_H

#include "base/map.h"
#include "fxt/layout.h"

enum {
    FXT_TABLES_MAX_BYTES = 64 << 20,
    FXT_STRINGS_PER_PAGE = 256,
};

// Any bytes, with no terminator; `bytes` is never NULL in a decoded record.
struct fxt_text {
    const char *bytes;
    uint32_t length;
    uint32_t serial; // unless 0, texts with the same serial are equal: a key for caches
};

struct fxt_koids {
    uint64_t pid;
    uint64_t tid;
};

struct fxt_thread_entry {
    struct fxt_koids koids;
    bool is_set;
};

struct fxt_provider {
    uint32_t id;
    uint64_t ticks_per_second;
    struct fxt_thread_entry *threads;
    struct fxt_text *string_pages[(FXT_MAX_STRING_INDEX + 1) / FXT_STRINGS_PER_PAGE];
};

struct fxt_tables {
    struct heap *heap;
    struct map providers;
    struct fxt_provider *current;
    size_t bytes_used;
};

// Starts with the nameless provider 0, whose tick is a nanosecond.
void fxt_tables_init(struct fxt_tables *tables, struct heap *heap);

// Returns false if the provider was never created.
bool fxt_tables_select_provider(struct fxt_tables *tables, uint32_t id);

// These three return false if the tables are full. Creating a provider again empties it.
bool fxt_tables_create_provider(struct fxt_tables *tables, uint32_t id);
bool fxt_tables_set_string(struct fxt_tables *tables, uint32_t index, struct fxt_text text);
bool fxt_tables_set_thread(struct fxt_tables *tables, uint32_t index, struct fxt_koids koids);

// These two return NULL for an index that is not set.
static inline const struct fxt_text *fxt_tables_string(const struct fxt_tables *tables,
                                                       uint32_t index)
{
    const struct fxt_text *page = tables->current->string_pages[index / FXT_STRINGS_PER_PAGE];
    if (page == NULL || page[index % FXT_STRINGS_PER_PAGE].bytes == NULL)
        return NULL;
    return &page[index % FXT_STRINGS_PER_PAGE];
}

static inline const struct fxt_koids *fxt_tables_thread(const struct fxt_tables *tables,
                                                        uint32_t index)
{
    const struct fxt_thread_entry *threads = tables->current->threads;
    return threads != NULL && threads[index].is_set ? &threads[index].koids : NULL;
}

#endif
