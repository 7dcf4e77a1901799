// The track that --save adds: one slice for each step, beside the operation's own thread.
#include "analysis/why/wording.h"
#include "fxt/encoder.h"
#include "fxt/names.h"
#include "fxt/writer.h"

#include <assert.h>
#include <stdio.h>

// Perfetto keeps 32 bits of an id, so only those may tell the track from the threads.
static uint32_t unused_id(const struct timeline *timeline)
{
    const struct task_table *tasks = &timeline->selection.tasks;
    struct map taken;
    map_init(&taken, timeline->heap);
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

static void write_draft(struct fxt_output *output, struct fxt_draft *draft)
{
    fxt_draft_encode(draft);
    fxt_output_copy(output, draft->bytes, draft->size);
}

static void set_text_arg(struct fxt_draft *draft, const char *name, const char *text)
{
    fxt_draft_set_arg(draft, name, FXT_ARG_STRING, 0);
    draft->args[draft->record.arg_count - 1].text = fxt_text_of(text);
}

static void write_step(struct fxt_output *output, struct fxt_draft *draft, struct fxt_koids track,
                       const struct path_step *step)
{
    const struct link *link = &step->link;
    char name[2 * sizeof(struct phrase) + 2];
    snprintf(name, sizeof name, "%s: %s", wording_name(link->thread).text,
             wording_doing(link).text);
    fxt_draft_start(draft, &(struct fxt_record){
                               .kind = FXT_KIND_EVENT,
                               .type = FXT_COMPLETE,
                               .thread = track,
                               .category = fxt_text_of(WHY_CATEGORY),
                               .name = fxt_text_of(name),
                               .ticks = step->start_ns,
                               .extra = step->start_ns + step->duration_ns,
                           });
    fxt_draft_set_arg(draft, FXT_KEY_TID, FXT_ARG_KOID, link->thread->tid);
    set_text_arg(draft, "state", wording_state(link->state));
    if (link->is_inferred)
        fxt_draft_set_arg(draft, FXT_KEY_INFERRED, FXT_ARG_BOOL, 1);
    write_draft(output, draft);
}

void why_write_track(struct fxt_output *output, struct why *why)
{
    assert(why->will_save && why->has_path);
    const uint32_t id = unused_id(why->timeline);
    const struct fxt_koids track = {why->path.operation.thread->process->pid, id};
    struct fxt_draft *draft = heap_alloc(why->timeline->heap, 1, sizeof *draft);
    // A provider of its own, whose tick is a nanosecond, puts each step exactly where it lies.
    fxt_write_provider(output, UINT32_MAX - id);
    fxt_write_rate(output, NS_PER_SECOND);
    fxt_draft_start(draft, &(struct fxt_record){.kind = FXT_KIND_KERNEL_OBJECT,
                                                .type = FXT_OBJECT_THREAD,
                                                .id = id,
                                                .name = fxt_text_of("critical path")});
    fxt_draft_set_arg(draft, FXT_KEY_PROCESS, FXT_ARG_KOID, track.pid);
    write_draft(output, draft);
    const struct path_step *step = NULL;
    while ((step = sorter_next(why->saved_steps)) != NULL)
        write_step(output, draft, track, step);
}
