#include "stages/other_records.h"

#include "stages/copy.h"

struct second_reading {
    struct other_records *others;
    struct fxt_output *output;
    bool keeps_payload;
    uint64_t left_out;
};

void other_records_add(struct other_records *others, const struct fxt_record *record)
{
    const bool is_usable = fxt_record_is_usable(record);
    if ((is_usable && (fxt_record_is_timed(record) || fxt_record_is_buffer_full(record))) ||
        record->header == FXT_MAGIC)
        return;
    others->need_threads |=
        !is_usable || (record->kind > FXT_KIND_EVENT && record->kind != FXT_KIND_KERNEL_OBJECT);
    spool_add(&others->spool, record->bytes, record->size);
}

static bool keeps_timed(struct selection *selection, const struct fxt_record *record)
{
    const bool is_kept = selection_keeps_span(selection, record->ns, record->ns) &&
                         selection_keeps_thread(task_table_thread_of(&selection->tasks, record)) &&
                         selection_keeps_category(selection, record->category);
    selection->has_kept |= is_kept;
    return is_kept;
}

static bool keeps_name(struct selection *selection, const struct fxt_record *record)
{
    if (record->type == FXT_OBJECT_PROCESS)
        return selection_names_process(selection,
                                       task_table_process(&selection->tasks, record->id));
    if (record->type != FXT_OBJECT_THREAD)
        return true;
    const struct trace_thread *thread = task_table_thread_of(&selection->tasks, record);
    return selection_names_thread(selection, (struct fxt_koids){thread->process->pid, thread->tid});
}

// What is not understood is kept.
static bool keeps(struct selection *selection, const struct fxt_record *record)
{
    if (!fxt_record_is_usable(record))
        return true;
    if (fxt_record_is_on_thread(record))
        return keeps_timed(selection, record);
    switch (record->kind) {
    case FXT_KIND_KERNEL_OBJECT:
        return keeps_name(selection, record);
    case FXT_KIND_USERSPACE_OBJECT:
        return task_table_process(&selection->tasks, record->thread.pid)->is_chosen;
    default:
        return true;
    }
}

static void put_again(void *context, const struct fxt_record *record)
{
    struct second_reading *reading = context;
    if (record->kind == FXT_KIND_THREAD && !reading->others->need_threads)
        return;
    if (record->kind != FXT_KIND_PAYLOAD) {
        reading->keeps_payload = keeps(&reading->others->trace->selection, record);
        reading->left_out += !reading->keeps_payload;
    }
    if (reading->keeps_payload)
        copy_record(reading->output, record);
}

uint64_t other_records_write(struct other_records *others, struct fxt_output *output)
{
    struct second_reading reading = {others, output, false, 0};
    struct fxt_reader *reader = heap_alloc(others->trace->heap, 1, sizeof *reader);
    fxt_reader_init(reader, others->trace->heap, (struct fxt_sink){put_again, NULL, &reading});
    spool_read(&others->spool, fxt_reader_take, reader);
    // A large record that was cut would swallow what follows.
    for (uint64_t left = reading.keeps_payload ? reader->payload_left : 0; left > 0;
         left -= FXT_WORD) {
        if (left > FXT_MAX_PADDING)
            heap_refuse(others->trace->heap, FXT_TOO_MUCH_PADDING);
        fxt_output_copy(output, (const uint8_t[FXT_WORD]){0}, FXT_WORD);
    }
    return reading.left_out;
}

uint64_t other_records_write_overflows(const struct timeline *timeline, struct fxt_output *output,
                                       uint32_t own_provider, const struct cut_counts *counts)
{
    uint64_t left_out = 0;
    for (size_t i = 0; i < timeline->overflows.count; i++) {
        if (!timeline_marks_overflow(timeline, i))
            fxt_write_buffer_full(output, *(const uint32_t *)timeline->overflows.items[i]);
        else if (counts->has_full_mark)
            fxt_write_buffer_full(output, own_provider);
        else
            left_out++;
    }
    return left_out;
}
