#include "analysis/dump/dump_fxt.h"

#include "base/spool.h"
#include "fxt/names.h"
#include "fxt/problems.h"

#include <inttypes.h>
#include <stdio.h>

// A key, if not NULL, shows the field of struct fxt_record that it is named after.
static const struct {
    const char *type;
    const char *name_key;
    const char *id_key;
    const char *extra_key;
} KINDS[] = {
    [FXT_KIND_UNKNOWN] = {"unknown", NULL, NULL, NULL},
    [FXT_KIND_MAGIC] = {"magic", NULL, NULL, NULL},
    [FXT_KIND_PADDING] = {"padding", NULL, NULL, NULL},
    [FXT_KIND_PROVIDER_INFO] = {"provider_info", "name", "provider", NULL},
    [FXT_KIND_PROVIDER_SECTION] = {"provider_section", NULL, "provider", NULL},
    [FXT_KIND_PROVIDER_EVENT] = {"provider_event", NULL, "provider", NULL},
    [FXT_KIND_INITIALIZATION] = {"initialization", NULL, NULL, "ticks_per_second"},
    [FXT_KIND_STRING] = {"string", "text", "index", NULL},
    [FXT_KIND_THREAD] = {"thread", NULL, "index", NULL},
    [FXT_KIND_BLOB] = {"blob", "name", NULL, "size"},
    [FXT_KIND_USERSPACE_OBJECT] = {"userspace_object", "name", NULL, NULL},
    [FXT_KIND_KERNEL_OBJECT] = {"kernel_object", "name", "koid", NULL},
    [FXT_KIND_LEGACY_SWITCH] = {"switch", NULL, NULL, NULL},
    [FXT_KIND_SWITCH] = {"switch", NULL, NULL, NULL},
    [FXT_KIND_WAKEUP] = {"wakeup", NULL, NULL, NULL},
    [FXT_KIND_LOG] = {"log", "message", NULL, NULL},
    [FXT_KIND_MODULE] = {"profiler_module", "name", "module", NULL},
    [FXT_KIND_MAPPING] = {"profiler_mapping", NULL, "module", NULL},
    [FXT_KIND_BACKTRACE] = {"profiler_backtrace", NULL, NULL, NULL},
    [FXT_KIND_LARGE_BLOB] = {"large_blob", "name", NULL, "size"},
    [FXT_KIND_ATTACHMENT] = {"attachment", "name", NULL, "size"},
};

const char *dump_fxt_event_type(enum fxt_event_type type)
{
    static const char *const names[] = {
        "instant",       "counter",   "begin",      "end",       "complete", "async_begin",
        "async_instant", "async_end", "flow_begin", "flow_step", "flow_end",
    };
    return names[type];
}

// `names` may have gaps; a value with no name is shown as a number.
static void put_enum(struct dump *dump, const char *key, uint64_t value, const char *const *names,
                     size_t count)
{
    if (value < count && names[value] != NULL)
        dump_text(dump, key, names[value]);
    else
        dump_number(dump, key, FXT_ARG_UINT64, value);
}

void dump_fxt_event_fields(struct dump *dump, const struct fxt_record *event)
{
    static const char *const scopes[] = {"thread", "process", "global"};
    dump_title(dump, "category", event->category);
    dump_title(dump, "name", event->name);
    if (event->type == FXT_COMPLETE) {
        dump_number(dump, "duration_ns", FXT_ARG_INT64, event->end_ns - event->ns);
    } else if (event->type == FXT_INSTANT && event->extra != 0) {
        put_enum(dump, "scope", event->extra, scopes, COUNT_OF(scopes));
    } else if (event->type == FXT_COUNTER || event->type >= FXT_ASYNC_BEGIN) {
        dump_number(dump, "id", FXT_ARG_UINT64, event->extra);
    }
    dump_args(dump, event);
}

static const char *const OBJECT_TYPES[] = {
    [1] = "process",    [2] = "thread",         [3] = "vmo",
    [4] = "channel",    [5] = "event",          [6] = "port",
    [9] = "interrupt",  [11] = "pci_device",    [12] = "log",
    [14] = "socket",    [15] = "resource",      [16] = "event_pair",
    [17] = "job",       [18] = "vmar",          [19] = "fifo",
    [20] = "guest",     [21] = "vcpu",          [22] = "timer",
    [23] = "iommu",     [24] = "bti",           [25] = "profile",
    [26] = "pmt",       [27] = "suspend_token", [28] = "pager",
    [29] = "exception",
};

static void put_switch(struct dump *dump, const struct fxt_record *record)
{
    static const char *const states[] = {"new", "running", "suspended", "blocked", "dying", "dead"};
    const struct trace_thread *incoming =
        task_table_thread(&dump->selection.tasks, record->incoming);
    put_enum(dump, "state", record->state, states, COUNT_OF(states));
    dump_number(dump, "in_thread", FXT_ARG_UINT64, incoming->tid);
    if (incoming->name->length > 0)
        dump_text(dump, "in_name", incoming->name->text);
    if (record->kind == FXT_KIND_LEGACY_SWITCH) {
        dump_number(dump, "out_priority", FXT_ARG_UINT64, record->outgoing_priority);
        dump_number(dump, "in_priority", FXT_ARG_UINT64, record->incoming_priority);
    }
}

static void put_frames(struct dump *dump, struct fxt_text words)
{
    char text[UINT8_MAX * sizeof ",0x0123456789abcdef"] = "";
    size_t used = 0;
    for (size_t at = 0; at < words.length; at += FXT_WORD)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s0x%" PRIx64, at > 0 ? "," : "",
                                 load_le64((const uint8_t *)words.bytes + at));
    dump_text(dump, "frames", text);
}

static void put_fields(struct dump *dump, const struct fxt_record *record)
{
    static const char *const provider_events[] = {"buffer_full"};
    const enum fxt_kind kind = record->kind;
    if (kind == FXT_KIND_LARGE_BLOB || kind == FXT_KIND_ATTACHMENT)
        dump_title(dump, "category", record->category);
    if (KINDS[kind].name_key != NULL)
        dump_title(dump, KINDS[kind].name_key, record->name);

    if (kind == FXT_KIND_UNKNOWN || kind == FXT_KIND_PADDING) {
        dump_number(dump, "header", FXT_ARG_POINTER, record->header);
        dump_number(dump, "size", FXT_ARG_UINT64, fxt_record_words(record->header) * FXT_WORD);
    } else if (kind == FXT_KIND_BLOB) {
        dump_number(dump, "blob_type", FXT_ARG_UINT64, record->type);
    } else if (kind == FXT_KIND_USERSPACE_OBJECT) {
        dump_number(dump, "pointer", FXT_ARG_POINTER, record->id);
    } else if (kind == FXT_KIND_KERNEL_OBJECT) {
        put_enum(dump, "object", record->type, OBJECT_TYPES, COUNT_OF(OBJECT_TYPES));
    } else if (kind == FXT_KIND_LEGACY_SWITCH || kind == FXT_KIND_SWITCH) {
        put_switch(dump, record);
    } else if (kind == FXT_KIND_BACKTRACE) {
        put_frames(dump, record->name);
    }

    if (KINDS[kind].id_key != NULL)
        dump_number(dump, KINDS[kind].id_key, FXT_ARG_UINT64, record->id);
    if (KINDS[kind].extra_key != NULL)
        dump_number(dump, KINDS[kind].extra_key, FXT_ARG_UINT64, record->extra);
    if (kind == FXT_KIND_PROVIDER_EVENT)
        put_enum(dump, "event", record->type, provider_events, COUNT_OF(provider_events));
    if (kind == FXT_KIND_THREAD || kind == FXT_KIND_USERSPACE_OBJECT)
        dump_number(dump, "process", FXT_ARG_UINT64, record->thread.pid);
    dump_args(dump, record);
}

static void learn_name(struct task_table *tasks, const struct fxt_record *record,
                       struct dump_line *line)
{
    if (record->type == FXT_OBJECT_PROCESS) {
        task_table_name_process(tasks, record->id, record->name);
        line->process = task_table_process(tasks, record->id);
    } else if (record->type == FXT_OBJECT_THREAD) {
        struct trace_thread *thread = task_table_thread_of(tasks, record);
        task_table_name_thread(tasks, thread, record->name);
        line->thread = thread;
    }
}

static void describe(struct dump *dump, const struct fxt_record *record, struct dump_line *line)
{
    struct task_table *tasks = &dump->selection.tasks;
    if (fxt_record_is_scheduling(record) || record->kind == FXT_KIND_EVENT ||
        fxt_record_is_profiler(record) || record->kind == FXT_KIND_LOG ||
        record->kind == FXT_KIND_LARGE_BLOB) {
        dump_set_time(dump, line, record->ticks, record->ticks_per_second);
        line->thread = task_table_thread_of(tasks, record);
        line->category = record->category;
    }
    if (fxt_record_is_scheduling(record)) {
        line->has_cpu = true;
        line->cpu = record->cpu;
        line->category = fxt_text_of(FXT_CATEGORY_SCHED);
    }
    if (record->kind == FXT_KIND_EVENT && record->type == FXT_COMPLETE)
        line->end_ns = record->end_ns;
    else if (record->kind == FXT_KIND_LEGACY_SWITCH || record->kind == FXT_KIND_SWITCH)
        line->other_thread = task_table_thread(tasks, record->incoming);
    else if (record->kind == FXT_KIND_THREAD)
        line->thread = task_table_thread_of(tasks, record);
    else if (record->kind == FXT_KIND_USERSPACE_OBJECT)
        line->process = task_table_process(tasks, record->thread.pid);
    else if (record->kind == FXT_KIND_KERNEL_OBJECT)
        learn_name(tasks, record, line);
}

static void print_record(void *context, const struct fxt_record *record)
{
    struct dump *dump = context;
    if (record->kind == FXT_KIND_PAYLOAD)
        return;
    const bool is_event = record->kind == FXT_KIND_EVENT;
    const bool is_usable = fxt_record_is_usable(record);
    struct dump_line line = {
        .offset = record->offset,
        .type = is_event ? dump_fxt_event_type(record->type) : KINDS[record->kind].type,
        .category = fxt_text_of(FXT_CATEGORY_META),
    };
    if (is_usable)
        describe(dump, record, &line);
    if (!dump_begin_line(dump, &line))
        return;
    if (!is_usable && record->kind != FXT_KIND_UNKNOWN)
        dump_number(dump, "header", FXT_ARG_POINTER, record->header);
    else if (is_event)
        dump_fxt_event_fields(dump, record);
    else
        put_fields(dump, record);
    if (record->problem != FXT_PROBLEM_NONE)
        dump_text(dump, "problem", fxt_describe_problem(record->problem));
    dump_end_line(dump);
}

// A name can come after its thread's events, and the earliest event can come last.
struct two_passes {
    struct dump *dump;
    const struct fxt_extent *extent;
    struct spool spool;
};

static void learn(void *context, const struct fxt_record *record)
{
    struct two_passes *passes = context;
    if (record->kind == FXT_KIND_KERNEL_OBJECT && fxt_record_is_usable(record))
        learn_name(&passes->dump->selection.tasks, record, &(struct dump_line){0});
    spool_add(&passes->spool, record->bytes, record->size);
}

static void print_spooled(void *context)
{
    struct two_passes *passes = context;
    struct dump *dump = passes->dump;
    struct fxt_reader *reader = heap_alloc(passes->spool.scratch->heap, 1, sizeof *reader);
    fxt_reader_init(reader, passes->spool.scratch->heap,
                    (struct fxt_sink){print_record, NULL, dump});
    reader->decoder.given_rate = dump->selection.options->ticks_per_second;
    dump->extent = *passes->extent;
    selection_place_window(&dump->selection, &dump->extent);
    spool_read(&passes->spool, fxt_reader_take, reader);
    fxt_reader_end(reader);
}

struct fxt_sink dump_fxt_start(struct dump *dump, struct scratch *scratch,
                               const struct fxt_extent *extent)
{
    if (!options_have_filter(dump->selection.options))
        return (struct fxt_sink){print_record, NULL, dump};
    struct two_passes *passes = heap_alloc(scratch->heap, 1, sizeof *passes);
    *passes = (struct two_passes){dump, extent, {.scratch = scratch}};
    return (struct fxt_sink){learn, print_spooled, passes};
}
