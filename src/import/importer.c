#include "import/importer.h"

#include "import/arrows.h"
#include "import/channels.h"
#include "import/handlers.h"
#include "import/schedule_log.h"
#include "import/shortcuts.h"
#include "import/wakeups.h"

static handler *const HANDLERS[KTRACE_KINDS] = {
#define KTRACE_EVENT(name, number, shape, group, function, ...) on_##function,
#include "ktrace/records/event_table.h"
#undef KTRACE_EVENT
};

struct importer *importer_new(struct heap *heap, const struct options *options,
                              struct record_counts *counts, struct diagnostics *diagnostics,
                              bool notes_sources)
{
    struct importer *importer = heap_alloc(heap, 1, sizeof(struct importer));
    importer->heap = heap;
    importer->options = options;
    importer->counts = counts;
    importer->diagnostics = diagnostics;
    importer->notes_sources = notes_sources;
    importer->segment = 1;
    return importer;
}

void importer_start(struct importer *importer, const struct ktrace_reader *reader,
                    struct fxt_strings *strings, struct fxt_output *output)
{
    const uint64_t rate = reader->kernel.ticks_per_second;
    importer->reader = reader;
    importer->nanosecond = (rate + NS_PER_SECOND - 1) / NS_PER_SECOND;
    importer->cpu_count = reader->kernel.cpu_count;
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++)
        importer->cpus[cpu].number = (uint8_t)cpu;

    fxt_write_magic(output);
    fxt_write_provider(output, importer->options->provider_id);
    fxt_write_rate(output, rate);
    labels_start(&importer->labels, strings, &reader->kernel, &importer->writer, output);
    threads_init(importer);
    schedule_log_init(importer);
    arrows_init(importer);
    channels_init(importer);
    wakeups_init(importer);
}

static void note_origin(struct importer *importer)
{
    if (importer->has_origin || !importer->reader->recovery.timing.has_started)
        return;
    importer->has_origin = true;
    importer->origin = importer->segment_start = importer->schedule.latest =
        importer->reader->recovery.timing.origin;
}

static void import_all(struct importer *importer, const struct ktrace_event *event,
                       const struct ktrace_event *end)
{
    uint64_t *read = importer->counts->read;
    while (event != end) {
        const enum ktrace_kind kind = event->kind;
        size_t count = 0;
        if (kind == KTRACE_SYSCALL_ENTER)
            count = shortcut_syscall_enter(importer, event, end);
        else if (kind == KTRACE_SYSCALL_EXIT)
            count = shortcut_syscall_exit(importer, event);
        else if (kind == KTRACE_IRQ_ENTER)
            count = shortcut_irq_enter(importer, event, end);
        if (count == 0)
            HANDLERS[kind](importer, event);
        read[kind]++;
        event++;
        if (count == 2)
            read[event++->kind]++;
    }
}

static void take(void *context, const struct ktrace_event *events, size_t count)
{
    struct importer *importer = context;
    note_origin(importer);
    import_all(importer, events, events + count);
    limit_threads(importer, &events[count - 1]);
}

// Events can come before the names that they need, so a name counts as soon as it is in the window.
static void foresee(void *context, const struct ktrace_event *event, const char *text)
{
    struct importer *importer = context;
    if (event->kind >= KTRACE_SYSCALL_NAME)
        name_label(&importer->labels, event, text, true);
    else
        foresee_name(importer, event, text);
}

struct ktrace_sink importer_sink(struct importer *importer)
{
    return (struct ktrace_sink){take, foresee, importer};
}

struct import_summary importer_finish(struct importer *importer)
{
    if (importer->labels.has_overflowed || importer->labels.strings->overflow != NULL)
        diagnostics_add(importer->diagnostics, DIAG_NAME_LIMIT, 0,
                    "the capture has more than %d different names; the rest are shown as \"(too "
                    "many names)\"",
                    FXT_MAX_INTERNED);
    return (struct import_summary){importer->end - importer->origin, importer->cpu_count};
}
