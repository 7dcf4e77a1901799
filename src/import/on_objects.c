// Names, lifetimes, channels, and events that are simply an instant with their fields.
#include "import/handlers.h"

#include "import/channels.h"

#include <stdio.h>

static const char *text_of(const struct importer *importer, const struct ktrace_event *event)
{
    return ktrace_window_extra(&importer->reader->window, event)->text;
}

// For records that the reader has used up.
void on_nothing(struct importer *importer, const struct ktrace_event *event)
{
    importer->counts->converted[event->kind]++;
}

static void name_and_count(struct importer *importer, const struct ktrace_event *event,
                           struct thread *thread, const char *name)
{
    if (!name_thread(importer, event, thread, name))
        on_nothing(importer, event);
}

void on_kernel_thread_name(struct importer *importer, const struct ktrace_event *event)
{
    const char *name = text_of(importer, event);
    name_and_count(importer, event, find_named_kernel_thread(importer, event->id, name), name);
}

void on_thread_name(struct importer *importer, const struct ktrace_event *event)
{
    if (event->id == 0) {
        drop_record(importer, event, DROP_MALFORMED);
        return;
    }
    struct thread *thread = find_thread(importer, event->id);
    if ((event->traits & KTRACE_NO_PROCESS) == 0)
        set_process(thread, event->a);
    name_and_count(importer, event, thread, text_of(importer, event));
}

void on_process_name(struct importer *importer, const struct ktrace_event *event)
{
    if (!name_process(importer, event, event->id, text_of(importer, event)))
        on_nothing(importer, event);
}

void on_label_name(struct importer *importer, const struct ktrace_event *event)
{
    const char *text = text_of(importer, event);
    name_label(&importer->labels, event, text, false);
    on_nothing(importer, event);
}

static NEVER_INLINE struct fxt_arg field_arg(struct importer *importer,
                                             const struct ktrace_event *event, size_t index)
{
    const struct ktrace_field *field = &ktrace_describe(event->kind)->fields[index];
    const uint16_t name =
        fxt_string_ref(&importer->writer, importer->labels.field_names[event->kind][index]);
    const uint64_t value = ktrace_field_value(field, event);
    if (field->format >= KTRACE_AS_STATE)
        return spelled_arg(importer, name, field->format, (uint32_t)value);
    if (field->format == KTRACE_AS_HEX)
        return fxt_pointer_arg(name, value);
    if (field->format == KTRACE_AS_SIGNED)
        return fxt_any_arg(FXT_ARG_INT64, name, value);
    return field->bits == 64 ? fxt_uint64_arg(name, value) : fxt_uint32_arg(name, (uint32_t)value);
}

static struct label *own_label(struct importer *importer, const struct ktrace_event *event)
{
    return in_group_of(&importer->labels, &importer->labels.of_kind[event->kind], event);
}

void on_fields(struct importer *importer, const struct ktrace_event *event)
{
    struct track *track = track_of(importer, event);
    const struct ktrace_field *fields = ktrace_describe(event->kind)->fields;
    struct interned **names = importer->labels.field_names[event->kind];
    struct fxt_arg args[KTRACE_MAX_FIELDS];
    size_t count = 0;
    for (; fields[count].name != NULL; count++) {
        const struct ktrace_field *field = &fields[count];
        if (field->format == KTRACE_AS_NUMBER && field->bits == 32)
            args[count] = fxt_uint32_arg(fxt_string_ref(&importer->writer, names[count]),
                                         ktrace_word_at(event, field->low_word));
        else
            args[count] = field_arg(importer, event, count);
    }
    write_instant(importer, track, event, own_label(importer, event), (struct args){args, count});
}

void on_new_thread(struct importer *importer, const struct ktrace_event *event)
{
    on_fields(importer, event);
    if (event->a == 0)
        return;
    struct thread *thread = find_thread(importer, event->a);
    set_process(thread, event->b);
    thread->was_born_in_trace = true;
}

void on_object_delete(struct importer *importer, const struct ktrace_event *event)
{
    const struct fxt_arg args[] = {fxt_uint32_arg(NAME_OBJECT, event->a)};
    write_instant(importer, track_of(importer, event), event, own_label(importer, event),
                  ARGS(args));
    if (!may_be_kept(importer, event->a))
        return;
    forget_task(importer, event->a, event->ticks);
    note_object_delete(importer, event);
}

void on_channel_create(struct importer *importer, const struct ktrace_event *event)
{
    on_fields(importer, event);
    note_channel_create(importer, event);
}

// Nothing says what the words mean, not even that the first is a thread.
void on_unknown(struct importer *importer, const struct ktrace_event *event)
{
    const size_t size = ktrace_tag_size(event->tag);
    const struct thread *thread = map_get(&importer->threads.by_key, event->id);
    const bool is_threads = thread != NULL && !ktrace_is_on_cpu(event) &&
                            (thread->cpu != NULL || !thread->has_left_a_cpu);
    struct track *track = is_threads ? track_of(importer, event) : unknown_track(importer);

    struct fxt_arg args[FXT_MAX_ARGS] = {fxt_pointer_arg(NAME_TAG, event->tag),
                                         fxt_uint32_arg(NAME_TID, event->id)};
    size_t count = 2;
    for (size_t at = KTRACE_TINY_SIZE; at < min_size(size, KTRACE_QUAD_SIZE);
         at += sizeof(uint32_t), count++)
        args[count] = field_arg(importer, event, count - 2);
    // The last two words of the longest record find no room among FXT's 15 arguments.
    for (size_t i = 0; KTRACE_QUAD_SIZE + i * KTRACE_ALIGNMENT < size && count < FXT_MAX_ARGS;
         i++) {
        char name[16];
        snprintf(name, sizeof name, "at_%zu", KTRACE_QUAD_SIZE + i * KTRACE_ALIGNMENT);
        args[count++] = fxt_pointer_arg(
            fxt_string_ref(&importer->writer, fxt_intern(importer->labels.strings, name)),
            ktrace_window_extra(&importer->reader->window, event)->more[i]);
    }
    struct label *label =
        numbered_label(&importer->labels, FAMILY_UNKNOWN_EVENT, ktrace_tag_number(event->tag));
    write_instant(importer, track, event, label, (struct args){args, count});
}
