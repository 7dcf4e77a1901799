#include "stages/repair/event_names.h"

void event_names_init(struct event_names *names, struct fxt_writer *writer)
{
    names->packer = fxt_packer_new(writer);
    map_init(&names->by_label, writer->strings->heap);
}

static bool starts_with(struct fxt_text text, const char *start)
{
    return text.length >= strlen(start) && memcmp(text.bytes, start, strlen(start)) == 0;
}

struct event_name *event_names_find_slow(struct event_names *names, struct fxt_text category,
                                         struct fxt_text name)
{
    const struct fxt_label *texts = fxt_pack_label(
        names->packer, category, fxt_text_is_blank(name) ? fxt_text_of(FXT_NAME_NONE) : name);
    struct event_name *found = map_get(&names->by_label, (uintptr_t)texts);
    if (found != NULL)
        return found;
    struct heap *heap = names->by_label.heap;
    if (names->all.count == 1 << EVENT_NAME_BITS)
        heap_refuse(heap, "the kernel's buffer has more than 1,048,576 different names");
    const bool is_syscall = fxt_text_is(category, FXT_CATEGORY_SYSCALL);
    // `ffx trace` renames a message's begin, so only a syscall's end must match by its name.
    const uint32_t id = is_syscall ? 2 * texts->name->number : 2 * texts->category->number + 1;
    found = list_add_new(&names->all, heap, sizeof *found);
    *found = (struct event_name){
        .label = {.fxt = *texts, .id = id},
        .timed = {.fxt = *texts},
        .number = (uint32_t)names->all.count - 1,
        .kind = is_syscall ? SLICE_SYSCALL : SLICE_NAMED,
        .must_return = is_syscall && !starts_with(name, "restricted"),
        .is_contention = fxt_text_is(category, FXT_CATEGORY_CONTENTION),
    };
    map_put(&names->by_label, (uintptr_t)texts, found);
    return found;
}
