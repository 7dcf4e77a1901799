#include "analysis/dump/dump_fxt.h"

#include "fxt/names.h"
#include "fxt/problems.h"

static const struct {
    const char *type;
    bool has_time;
    bool has_cpu;
} kinds[] = {
    [FXT_KIND_UNKNOWN] = {"unknown", false, false},
    [FXT_KIND_MAGIC] = {"magic", false, false},
    [FXT_KIND_PADDING] = {"padding", false, false},
    [FXT_KIND_PROVIDER_INFO] = {"provider_info", false, false},
    [FXT_KIND_PROVIDER_SECTION] = {"provider_section", false, false},
    [FXT_KIND_PROVIDER_EVENT] = {"provider_event", false, false},
    [FXT_KIND_INITIALIZATION] = {"initialization", false, false},
    [FXT_KIND_STRING] = {"string", false, false},
    [FXT_KIND_THREAD] = {"thread", false, false},
    [FXT_KIND_EVENT] = {"event", true, false},
    [FXT_KIND_BLOB] = {"blob", false, false},
    [FXT_KIND_USERSPACE_OBJECT] = {"userspace_object", false, false},
    [FXT_KIND_KERNEL_OBJECT] = {"kernel_object", false, false},
    [FXT_KIND_LEGACY_SWITCH] = {"switch", true, true},
    [FXT_KIND_SWITCH] = {"switch", true, true},
    [FXT_KIND_WAKEUP] = {"wakeup", true, true},
    [FXT_KIND_LOG] = {"log", true, false},
    [FXT_KIND_LARGE_BLOB] = {"large_blob", true, false},
    [FXT_KIND_ATTACHMENT] = {"attachment", false, false},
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
        dump_text_field(dump, key, names[value]);
    else
        dump_unsigned_field(dump, key, value);
}

static void put_title(struct dump *dump, const char *key, struct fxt_text text)
{
    dump_title(dump, key, text.bytes, text.length);
}

static void put_arg(struct dump *dump, const struct fxt_decoded_arg *arg)
{
    if (arg->type > FXT_ARG_BOOL)
        return;
    dump_key(dump, arg->name.bytes, arg->name.length);
    switch (arg->type) {
    case FXT_ARG_NULL:
        dump_literal(dump, "null");
        break;
    case FXT_ARG_BOOL:
        dump_literal(dump, arg->value != 0 ? "true" : "false");
        break;
    case FXT_ARG_INT32:
    case FXT_ARG_INT64:
        dump_signed(dump, arg->value);
        break;
    case FXT_ARG_DOUBLE:
        dump_double(dump, arg->value);
        break;
    case FXT_ARG_STRING:
        dump_text(dump, arg->text.bytes, arg->text.length);
        break;
    case FXT_ARG_POINTER:
        dump_hex(dump, arg->value);
        break;
    default:
        dump_unsigned(dump, arg->value);
        break;
    }
}

static void put_args(struct dump *dump, const struct fxt_record *record)
{
    if (record->arg_count == 0)
        return;
    dump_begin_group(dump, "args");
    for (size_t i = 0; i < record->arg_count; i++)
        put_arg(dump, &record->args[i]);
    dump_end_group(dump);
}

void dump_fxt_event_fields(struct dump *dump, const struct fxt_record *event)
{
    static const char *const scopes[] = {"thread", "process", "global"};
    put_title(dump, "category", event->category);
    put_title(dump, "name", event->name);
    if (event->type == FXT_COMPLETE) {
        dump_key(dump, "duration_ns", strlen("duration_ns"));
        dump_signed(dump, dump_ns(dump, event->extra, event->ticks_per_second) -
                              dump_ns(dump, event->ticks, event->ticks_per_second));
    } else if (event->type == FXT_INSTANT && event->extra != 0) {
        put_enum(dump, "scope", event->extra, scopes, COUNT_OF(scopes));
    } else if (event->type == FXT_COUNTER || event->type >= FXT_ASYNC_BEGIN) {
        dump_unsigned_field(dump, "id", event->extra);
    }
    put_args(dump, event);
}

static void put_kernel_object(struct dump *dump, const struct fxt_record *record)
{
    static const char *const types[] = {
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
    put_title(dump, "name", record->name);
    put_enum(dump, "object", record->type, types, COUNT_OF(types));
    dump_unsigned_field(dump, "koid", record->id);
}

static void put_switch(struct dump *dump, const struct fxt_record *record)
{
    static const char *const states[] = {"new", "running", "suspended", "blocked", "dying", "dead"};
    const struct trace_thread *incoming =
        task_table_thread(&dump->selection.tasks, record->incoming);
    put_enum(dump, "state", record->state, states, COUNT_OF(states));
    dump_unsigned_field(dump, "in_thread", incoming->tid);
    if (incoming->name->length > 0)
        dump_text_field(dump, "in_name", incoming->name->text);
    if (record->kind == FXT_KIND_LEGACY_SWITCH) {
        dump_unsigned_field(dump, "out_priority", record->outgoing_priority);
        dump_unsigned_field(dump, "in_priority", record->incoming_priority);
    }
}

static void put_fields(struct dump *dump, const struct fxt_record *record)
{
    static const char *const provider_events[] = {"buffer_full"};
    switch (record->kind) {
    case FXT_KIND_UNKNOWN:
    case FXT_KIND_PADDING:
        dump_hex_field(dump, "header", record->header);
        dump_unsigned_field(dump, "size", fxt_record_words(record->header) * FXT_WORD);
        break;
    case FXT_KIND_PROVIDER_INFO:
        put_title(dump, "name", record->name);
        dump_unsigned_field(dump, "provider", record->id);
        break;
    case FXT_KIND_PROVIDER_SECTION:
        dump_unsigned_field(dump, "provider", record->id);
        break;
    case FXT_KIND_PROVIDER_EVENT:
        dump_unsigned_field(dump, "provider", record->id);
        put_enum(dump, "event", record->type, provider_events, COUNT_OF(provider_events));
        break;
    case FXT_KIND_INITIALIZATION:
        dump_unsigned_field(dump, "ticks_per_second", record->extra);
        break;
    case FXT_KIND_STRING:
        put_title(dump, "text", record->name);
        dump_unsigned_field(dump, "index", record->id);
        break;
    case FXT_KIND_THREAD:
        dump_unsigned_field(dump, "index", record->id);
        dump_unsigned_field(dump, "process", record->thread.pid);
        break;
    case FXT_KIND_BLOB:
        put_title(dump, "name", record->name);
        dump_unsigned_field(dump, "blob_type", record->type);
        dump_unsigned_field(dump, "size", record->extra);
        break;
    case FXT_KIND_USERSPACE_OBJECT:
        put_title(dump, "name", record->name);
        dump_hex_field(dump, "pointer", record->id);
        dump_unsigned_field(dump, "process", record->thread.pid);
        break;
    case FXT_KIND_KERNEL_OBJECT:
        put_kernel_object(dump, record);
        break;
    case FXT_KIND_LEGACY_SWITCH:
    case FXT_KIND_SWITCH:
        put_switch(dump, record);
        break;
    case FXT_KIND_LOG:
        put_title(dump, "message", record->name);
        break;
    case FXT_KIND_LARGE_BLOB:
    case FXT_KIND_ATTACHMENT:
        put_title(dump, "category", record->category);
        put_title(dump, "name", record->name);
        dump_unsigned_field(dump, "size", record->extra);
        break;
    default:
        break;
    }
    put_args(dump, record);
}

// Later switches and wakeups give no process, so a thread keeps the one that it had.
static struct trace_thread *find_thread(struct task_table *tasks, struct fxt_koids koids)
{
    struct trace_thread *thread = task_table_thread(tasks, koids);
    if (koids.pid != 0 && koids.pid != thread->process->pid)
        thread->process = task_table_process(tasks, koids.pid);
    return thread;
}

static void learn_name(struct task_table *tasks, const struct fxt_record *record,
                       struct dump_line *line)
{
    if (record->type == FXT_OBJECT_PROCESS) {
        task_table_name_process(tasks, record->id, record->name);
        line->process = task_table_process(tasks, record->id);
    } else if (record->type == FXT_OBJECT_THREAD) {
        struct trace_thread *thread = find_thread(tasks, fxt_thread_object_koids(record));
        task_table_name_thread(tasks, thread, record->name);
        line->thread = thread;
    }
}

static void describe(struct dump *dump, const struct fxt_record *record, struct dump_line *line)
{
    struct task_table *tasks = &dump->selection.tasks;
    if (kinds[record->kind].has_time) {
        dump_set_time(dump, line, record->ticks, record->ticks_per_second);
        line->thread = find_thread(tasks, record->thread);
        line->category = record->category;
    }
    if (kinds[record->kind].has_cpu) {
        line->has_cpu = true;
        line->cpu = record->cpu;
        line->category = fxt_text_of(FXT_CATEGORY_SCHED);
    }
    if (record->kind == FXT_KIND_EVENT && record->type == FXT_COMPLETE)
        line->end_ns = record->end_ns;
    else if (record->kind == FXT_KIND_LEGACY_SWITCH || record->kind == FXT_KIND_SWITCH)
        line->other_thread = find_thread(tasks, record->incoming);
    else if (record->kind == FXT_KIND_THREAD)
        line->thread = find_thread(tasks, record->thread);
    else if (record->kind == FXT_KIND_USERSPACE_OBJECT)
        line->process = task_table_process(tasks, record->thread.pid);
    else if (record->kind == FXT_KIND_KERNEL_OBJECT)
        learn_name(tasks, record, line);
}

void dump_fxt_record(struct dump *dump, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_PAYLOAD)
        return;
    const bool is_event = record->kind == FXT_KIND_EVENT;
    const bool is_usable = fxt_record_is_usable(record);
    struct dump_line line = {
        .offset = record->offset,
        .type = is_event ? dump_fxt_event_type(record->type) : kinds[record->kind].type,
        .category = fxt_text_of(FXT_CATEGORY_META),
    };
    if (is_usable)
        describe(dump, record, &line);
    if (!dump_begin_line(dump, &line))
        return;
    if (!is_usable && record->kind != FXT_KIND_UNKNOWN)
        dump_hex_field(dump, "header", record->header);
    else if (is_event)
        dump_fxt_event_fields(dump, record);
    else
        put_fields(dump, record);
    if (record->problem != FXT_PROBLEM_NONE)
        dump_text_field(dump, "problem", fxt_describe_problem(record->problem));
    dump_end_line(dump);
}
