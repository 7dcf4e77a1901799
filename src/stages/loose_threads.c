#include "stages/loose_threads.h"

// The process that a thread was first seen in.
struct owner {
    uint64_t pid;
    size_t input;
};

struct loose_name {
    struct fxt_koids koids;
    const char *text;
};

void loose_threads_init(struct loose_threads *loose, struct scratch *scratch)
{
    *loose = (struct loose_threads){.heap = scratch->heap, .events.scratch = scratch};
    map_init(&loose->owners, loose->heap);
    map_init(&loose->unknown_pids, loose->heap);
}

void loose_threads_start_input(struct loose_threads *loose)
{
    loose->input++;
    loose->unknown_pid = 0;
}

static bool spool_bytes(void *spool, const void *bytes, size_t size)
{
    spool_add(spool, bytes, size);
    return true;
}

static struct fxt_packer *packer_of(struct loose_threads *loose)
{
    if (loose->packer == NULL) {
        struct fxt_output *output = heap_alloc(loose->heap, 1, sizeof *output);
        fxt_output_init(output, loose->heap, spool_bytes, &loose->events);
        loose->packer = fxt_packer_new(fxt_writer_new(loose->heap));
        fxt_writer_start(loose->packer->writer, output, NS_PER_SECOND);
    }
    return loose->packer;
}

static void hold_event(struct fxt_packer *packer, const struct fxt_record *event)
{
    fxt_use_rate(packer->writer, event->ticks_per_second);
    struct fxt_label *label = fxt_pack_label(packer, event->category, event->name);
    const struct fxt_any_record held = {
        .ticks = event->ticks,
        .subtype = event->type,
        .thread.koids = event->thread,
        .args = fxt_pack_decoded(packer, event->args, event->arg_count)};
    fxt_write_any_event(packer->writer, &held, label, event->extra);
}

static void hold_name(struct loose_threads *loose, struct fxt_koids koids, struct fxt_text text)
{
    const struct interned *name =
        fxt_intern_bytes(packer_of(loose)->writer->strings, text.bytes, text.length);
    *(struct loose_name *)list_add_new(&loose->names, loose->heap, sizeof(struct loose_name)) =
        (struct loose_name){koids, name->text};
}

static enum loose_verdict see_owner(struct loose_threads *loose, struct fxt_koids koids)
{
    struct owner *owner = map_get(&loose->owners, koids.tid);
    if (owner == NULL) {
        owner = heap_alloc(loose->heap, 1, sizeof *owner);
        *owner = (struct owner){koids.pid, loose->input};
        map_put(&loose->owners, koids.tid, owner);
    }
    return owner->pid != koids.pid && owner->input != loose->input ? LOOSE_IS_OF_OTHER_BOOT
                                                                   : LOOSE_PASSES;
}

enum loose_verdict loose_threads_see(struct loose_threads *loose, const struct fxt_record *record)
{
    const bool is_object = record->kind == FXT_KIND_KERNEL_OBJECT;
    if (is_object && record->type == FXT_OBJECT_PROCESS &&
        fxt_text_is(record->name, FXT_UNKNOWN_PROCESS))
        map_put(&loose->unknown_pids, loose->unknown_pid = record->id, loose);
    const bool is_name = is_object && record->type == FXT_OBJECT_THREAD;
    const struct fxt_koids koids = is_name ? fxt_thread_object_koids(record) : record->thread;
    const bool is_loose = koids.pid == loose->unknown_pid && koids.pid != 0;
    if (is_name && (is_loose || fxt_find_arg(record, FXT_KEY_PROCESS) == NULL))
        hold_name(loose, koids, record->name);
    else if (is_loose && record->kind == FXT_KIND_EVENT)
        hold_event(packer_of(loose), record);
    else
        return is_name || record->kind == FXT_KIND_BACKTRACE ? see_owner(loose, koids)
                                                             : LOOSE_PASSES;
    return LOOSE_IS_HELD;
}

uint64_t loose_threads_process(const struct loose_threads *loose, struct fxt_koids koids)
{
    const struct owner *owner = map_get(&loose->unknown_pids, koids.pid) != NULL
                                    ? map_get(&loose->owners, koids.tid)
                                    : NULL;
    return owner != NULL ? owner->pid : koids.pid;
}

// The name of a thread in a made-up process may be made up too, so it yields to the owner's.
void loose_threads_release(struct loose_threads *loose, struct fxt_reader *reader)
{
    if (loose->packer == NULL)
        return;
    struct fxt_output *output = loose->packer->writer->output;
    for (size_t i = 0; i < loose->names.count; i++) {
        const struct loose_name *name = loose->names.items[i];
        const struct owner *owner = map_get(&loose->owners, name->koids.tid);
        if (owner == NULL)
            fxt_write_thread(output, name->koids, name->text);
        else if (name->koids.pid == 0)
            fxt_write_thread(output, (struct fxt_koids){owner->pid, name->koids.tid}, name->text);
    }
    fxt_output_finish(output);
    spool_read(&loose->events, fxt_reader_take, reader);
}
