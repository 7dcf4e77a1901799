#include "stages/repair/providers.h"

#include "base/printer.h"
#include "fxt/names.h"

#include <inttypes.h>
#include <stdio.h>

struct known_provider *providers_find(struct providers *providers, uint32_t id)
{
    struct known_provider *provider = map_get(&providers->by_id, id);
    if (provider == NULL) {
        provider = heap_alloc(providers->by_id.heap, 1, sizeof *provider);
        snprintf(provider->name, sizeof provider->name, "%" PRIu32, id);
        map_put(&providers->by_id, id, provider);
    }
    return provider;
}

void providers_see(struct providers *providers, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_PROVIDER_INFO && record->problem == FXT_PROBLEM_NONE &&
        record->name.length > 0) {
        struct known_provider *provider = providers_find(providers, (uint32_t)record->id);
        char name[sizeof provider->name - 2];
        escape_controls(name, sizeof name, record->name.bytes, record->name.length);
        snprintf(provider->name, sizeof provider->name, "'%s'", name);
    } else if (record->problem == FXT_PROBLEM_NONE && fxt_record_is_buffer_full(record)) {
        struct known_provider *provider = providers_find(providers, (uint32_t)record->id);
        if (provider->overflows++ == 0) {
            provider->overflow_offset = record->offset;
            list_add(&providers->overflowed, providers->by_id.heap, provider);
        }
    }
}

void providers_warn(const struct providers *providers, const struct known_provider *kernel,
                    struct diagnostics *diagnostics)
{
    for (size_t i = 0; i < providers->overflowed.count; i++) {
        const struct known_provider *provider = providers->overflowed.items[i];
        if (provider == kernel)
            continue;
        if (strcmp(provider->name, "'" FXT_OWN_PROVIDER "'") == 0)
            diagnostics_add_at(diagnostics, DIAG_BUFFER_FULL, provider->overflow_offset,
                               "the kernel's buffer filled up and records were lost");
        else
            diagnostics_add_at(diagnostics, DIAG_BUFFER_FULL, provider->overflow_offset,
                               "the buffer of provider %s filled up and its records were lost",
                               provider->name);
    }
}
