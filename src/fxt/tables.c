#include "fxt/tables.h"

#include "base/bytes.h"

#include <string.h>

enum {
    PAGE_BYTES = FXT_STRINGS_PER_PAGE * sizeof(struct fxt_text),
    THREAD_TABLE_BYTES = (FXT_MAX_THREAD_INDEX + 1) * sizeof(struct fxt_thread_entry),
    ALLOCATION_OVERHEAD = 32,
};

// Returns NULL if the tables are full.
static void *take(struct fxt_tables *tables, size_t size)
{
    if (tables->bytes_used + size + ALLOCATION_OVERHEAD > FXT_TABLES_MAX_BYTES)
        return NULL;
    tables->bytes_used += size + ALLOCATION_OVERHEAD;
    return heap_alloc(tables->heap, size, 1);
}

static void give_back(struct fxt_tables *tables, const void *memory, size_t size)
{
    if (memory == NULL)
        return;
    tables->bytes_used -= size + ALLOCATION_OVERHEAD;
    heap_free(tables->heap, (void *)memory);
}

static void empty_provider(struct fxt_tables *tables, const struct fxt_provider *provider)
{
    for (size_t i = 0; i < COUNT_OF(provider->string_pages); i++) {
        const struct fxt_text *page = provider->string_pages[i];
        for (size_t j = 0; page != NULL && j < FXT_STRINGS_PER_PAGE; j++)
            give_back(tables, page[j].bytes, page[j].length);
        give_back(tables, page, PAGE_BYTES);
    }
    give_back(tables, provider->threads, THREAD_TABLE_BYTES);
}

void fxt_tables_init(struct fxt_tables *tables, struct heap *heap)
{
    *tables = (struct fxt_tables){.heap = heap};
    map_init(&tables->providers, heap);
    fxt_tables_create_provider(tables, 0);
}

bool fxt_tables_select_provider(struct fxt_tables *tables, uint32_t id)
{
    struct fxt_provider *provider = map_get(&tables->providers, id);
    if (provider != NULL)
        tables->current = provider;
    return provider != NULL;
}

bool fxt_tables_create_provider(struct fxt_tables *tables, uint32_t id)
{
    struct fxt_provider *provider = map_get(&tables->providers, id);
    if (provider != NULL)
        empty_provider(tables, provider);
    else
        provider = take(tables, sizeof *provider);
    if (provider == NULL)
        return false;
    *provider = (struct fxt_provider){.id = id, .ticks_per_second = NS_PER_SECOND};
    map_put(&tables->providers, id, provider);
    tables->current = provider;
    return true;
}

bool fxt_tables_set_string(struct fxt_tables *tables, uint32_t index, struct fxt_text text)
{
    struct fxt_text **page = &tables->current->string_pages[index / FXT_STRINGS_PER_PAGE];
    if (*page == NULL)
        *page = take(tables, PAGE_BYTES);
    if (*page == NULL)
        return false;
    struct fxt_text *entry = &(*page)[index % FXT_STRINGS_PER_PAGE];
    give_back(tables, entry->bytes, entry->length);
    *entry = (struct fxt_text){NULL, 0, 0};
    char *copy = take(tables, text.length);
    if (copy == NULL)
        return false;
    entry->bytes = memcpy(copy, text.bytes, text.length);
    entry->length = text.length;
    // A cache can meet the texts of several decoders: a merge and a repair each have two or more.
    entry->serial = heap_next_serial(tables->heap);
    return true;
}

bool fxt_tables_set_thread(struct fxt_tables *tables, uint32_t index, struct fxt_koids koids)
{
    struct fxt_provider *provider = tables->current;
    if (provider->threads == NULL)
        provider->threads = take(tables, THREAD_TABLE_BYTES);
    if (provider->threads == NULL)
        return false;
    provider->threads[index] = (struct fxt_thread_entry){koids, true};
    return true;
}
