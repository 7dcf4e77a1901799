// Names, lifetimes, channels, and events that are simply an instant with their fields.
#include "import/handlers/handlers.h"

#include "import/channels/channel_tracker.h"

#include <stdio.h>

// For records that the reader has used up.
void on_count_only(struct importer *importer, const struct ktrace_event *event)
{
    emit_count(&importer->slices.emitter, event->kind);
}

void on_task_name(struct importer *importer, const struct ktrace_event *event)
{
    const char *text = ktrace_window_payload(importer->context.window, event)->text;
    thread_take_name(&importer->threads, event, text, sched_latest(&importer->sched, false));
}

void on_label_name(struct importer *importer, const struct ktrace_event *event)
{
    const char *text = ktrace_window_payload(importer->context.window, event)->text;
    label_take_name(&importer->labels, event, text, false);
    emit_count(&importer->slices.emitter, event->kind);
}

static inline struct fxt_arg field_arg(struct importer *importer, const struct ktrace_event *event,
                                       size_t index)
{
    const struct ktrace_field *field = &ktrace_describe(event->kind)->fields[index];
    const uint16_t name = fxt_string_ref(&importer->slices.emitter.writer,
                                         importer->labels.field_names[event->kind][index]);
    if (field->format == KTRACE_AS_NUMBER && field->bits == 32)
        return fxt_uint32_arg(name, ktrace_word_at(event, field->low_word));
    const uint64_t value = ktrace_field_value(field, event);
    if (field->format >= KTRACE_AS_STATE)
        return label_spelled_arg(&importer->labels, name, field->format, (uint32_t)value);
    return fxt_any_arg(ktrace_field_type(field), name, value);
}

static struct label *own_label(struct importer *importer, const struct ktrace_event *event)
{
    return label_in_group(&importer->labels, importer->labels.of_kind[event->kind], event);
}

void on_fields(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    struct fxt_arg args[KTRACE_MAX_FIELDS];
    size_t count = 0;
    for (; ktrace_describe(event->kind)->fields[count].name != NULL; count++)
        args[count] = field_arg(importer, event, count);
    slice_instant(&importer->slices, track, stamp_of(event), own_label(importer, event),
                  (struct arg_list){args, count, NULL});
}

void on_new_thread(struct importer *importer, const struct ktrace_event *event)
{
    on_fields(importer, event);
    if (event->a != 0)
        thread_note_birth(&importer->threads, event->a, event->b);
}

void on_object_delete(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = resolver_track(&importer->resolver, event);
    const struct fxt_arg args[] = {fxt_uint32_arg(KEY_OBJECT, event->a)};
    slice_instant(&importer->slices, track, stamp_of(event), own_label(importer, event),
                  ARGS(args));
    thread_note_deletion(&importer->threads, event->a, event->ticks);
    channel_note_deletion(importer->channels, event);
}

void on_channel_create(struct importer *importer, const struct ktrace_event *event)
{
    on_fields(importer, event);
    channel_note_creation(importer->channels, event);
}

void on_channel_message(struct importer *importer, const struct ktrace_event *event)
{
    channel_note_message(importer->channels, event);
}

// Nothing says what the words mean, not even that the first is a thread.
void on_unknown(struct importer *importer, const struct ktrace_event *event)
{
    const size_t size = ktrace_tag_size(event->tag);
    const struct thread *thread = thread_get(&importer->threads, event->id);
    const bool belongs_to_thread = thread != NULL && !ktrace_is_on_cpu(event) &&
                                   (thread->cpu != NULL || !thread->track.has_left_cpu);
    struct track *track = belongs_to_thread ? resolver_track(&importer->resolver, event)
                                            : thread_unknown_track(&importer->threads);

    struct fxt_arg args[FXT_MAX_ARGS] = {fxt_pointer_arg(KEY_TAG, event->tag),
                                         fxt_uint32_arg(KEY_TID, event->id)};
    size_t count = 2;
    for (size_t at = KTRACE_TINY_SIZE; at < min_size(size, KTRACE_QUAD_SIZE);
         at += sizeof(uint32_t), count++)
        args[count] = field_arg(importer, event, count - 2);
    // The last two words of the longest record find no room among FXT's 15 arguments.
    for (size_t i = 0; KTRACE_QUAD_SIZE + i * KTRACE_ALIGNMENT < size && count < FXT_MAX_ARGS;
         i++) {
        char name[16];
        snprintf(name, sizeof name, "at_%zu", KTRACE_QUAD_SIZE + i * KTRACE_ALIGNMENT);
        const uint16_t ref = fxt_string_ref(&importer->slices.emitter.writer,
                                            fxt_intern(importer->context.strings, name));
        args[count++] =
            fxt_pointer_arg(ref, ktrace_window_payload(importer->context.window, event)->more[i]);
    }
    struct label *label =
        label_of_number(&importer->labels, FAMILY_UNKNOWN_EVENT, ktrace_tag_number(event->tag));
    slice_instant(&importer->slices, track, stamp_of(event), label,
                  (struct arg_list){args, count, NULL});
}
