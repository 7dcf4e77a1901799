// The track that --save adds: one slice for each step, beside the operation's own thread.
#include "analysis/why/wording.h"
#include "fxt/names.h"
#include "fxt/packer.h"
#include "fxt/writer.h"

#include <assert.h>
#include <stdio.h>

// Perfetto keeps 32 bits of an id, so only those may tell the track from the threads.
static uint32_t unused_id(const struct trace *trace)
{
    const struct task_table *tasks = &trace->selection.tasks;
    struct map taken;
    map_init(&taken, trace->heap);
    for (size_t i = 0; i < tasks->threads.count; i++) {
        struct trace_thread *thread = tasks->threads.items[i];
        map_put(&taken, thread->tid & UINT32_MAX, thread);
        map_put(&taken, thread->process->pid & UINT32_MAX, thread);
    }
    uint32_t id = 999;
    while (map_get(&taken, id) != NULL)
        id = id > 1 ? id - 1 : INT32_MAX;
    return id;
}

static void write_step(struct fxt_packer *packer, const struct trace *trace, struct fxt_koids track,
                       const struct path_step *step)
{
    const struct link *link = &step->link;
    const struct fxt_text none = fxt_text_of("");
    const struct fxt_decoded_arg args[] = {
        {FXT_ARG_KOID, fxt_text_of(FXT_KEY_TID), none, link->thread->tid},
        {FXT_ARG_STRING, fxt_text_of("state"), fxt_text_of(wording_state(link->state)), 0},
        {FXT_ARG_BOOL, fxt_text_of(FXT_KEY_INFERRED), none, 1},
    };
    char name[2 * sizeof(struct phrase) + 2];
    snprintf(name, sizeof name, "%s: %s", wording_name(link->thread).text,
             wording_doing(trace, link).text);
    const struct fxt_any_record record = {
        .ticks = step->start_ns,
        .subtype = FXT_COMPLETE,
        .thread.koids = track,
        .args = fxt_pack_decoded(packer, args, COUNT_OF(args) - !link->is_inferred),
    };
    fxt_write_any_event(packer->writer, &record,
                        fxt_pack_label(packer, fxt_text_of(WHY_CATEGORY), fxt_text_of(name)),
                        step->start_ns + step->duration_ns);
}

void why_write_track(struct fxt_writer *writer, struct why *why)
{
    assert(why->will_save && why->has_path);
    const struct fxt_koids track = {why->path.operation.thread->process->pid,
                                    unused_id(why->trace)};
    const uint64_t ticks_per_second = writer->ticks_per_second;
    struct fxt_packer *packer = fxt_packer_new(writer);
    fxt_write_thread(writer->output, track, "critical path");
    // A tick of a nanosecond puts each step exactly where it lies.
    fxt_use_rate(writer, NS_PER_SECOND);
    const struct path_step *step = NULL;
    while ((step = sorter_next(why->saved_steps)) != NULL)
        write_step(packer, why->trace, track, step);
    fxt_use_rate(writer, ticks_per_second);
}
