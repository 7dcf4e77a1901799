#include "analysis/dump/dump_ktrace.h"

#include "analysis/dump/dump_fxt.h"
#include "fxt/names.h"
#include "ktrace/records/value_names.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    PAYLOAD_AT = 16, // of word a, in a record
    SHORT_PROBE_SIZE = 24,
};

static struct trace_thread *kernel_thread(struct ktrace_dump *ktrace, uint32_t address)
{
    struct trace_thread *thread = map_get(&ktrace->kernel_threads, address);
    if (thread == NULL) {
        thread = task_table_add_thread(ktrace->tasks, (struct fxt_koids){0, 0});
        map_put(&ktrace->kernel_threads, address, thread);
    }
    return thread;
}

// `pid` counts only for a thread that is new.
static struct trace_thread *known_thread(struct ktrace_dump *ktrace, uint32_t tid, uint32_t pid)
{
    return task_table_thread(ktrace->tasks, (struct fxt_koids){pid, tid});
}

static struct trace_thread *thread_in_process(struct ktrace_dump *ktrace, uint32_t tid,
                                              uint32_t pid)
{
    struct trace_thread *thread = known_thread(ktrace, tid, pid);
    thread->process = task_table_process(ktrace->tasks, pid);
    return thread;
}

// `word` is c or d of a switch.
static struct trace_thread *switched_thread(struct ktrace_dump *ktrace,
                                            const struct ktrace_event *event, uint32_t tid,
                                            uint32_t word)
{
    if ((event->traits & KTRACE_HAS_PIDS) != 0)
        return thread_in_process(ktrace, tid, word);
    if (tid == 0 && (event->traits & KTRACE_HAS_DEADLINES) == 0)
        return kernel_thread(ktrace, word);
    return known_thread(ktrace, tid, 0);
}

// A name that is only previewed stands in until its record is reached, but replaces none.
static void learn_name(struct ktrace_dump *ktrace, const struct ktrace_event *event,
                       const char *text, bool is_preview)
{
    const uint64_t key = join_words(event->kind, event->id);
    if (is_preview && map_get(&ktrace->names, key) != NULL)
        return;
    const struct fxt_text name = fxt_text_of(text);
    map_put(&ktrace->names, key, task_table_name(ktrace->tasks, name));
    if (event->kind == KTRACE_PROC_NAME)
        task_table_name_process(ktrace->tasks, event->id, name);
    else if (event->kind == KTRACE_KTHREAD_NAME)
        task_table_name_thread(ktrace->tasks, kernel_thread(ktrace, event->id), name);
    else if (event->kind == KTRACE_THREAD_NAME && (event->traits & KTRACE_NO_PROCESS) != 0)
        task_table_name_thread(ktrace->tasks, known_thread(ktrace, event->id, 0), name);
    else if (event->kind == KTRACE_THREAD_NAME)
        task_table_name_thread(ktrace->tasks, thread_in_process(ktrace, event->id, event->a), name);
    else
        ktrace->renamings++;
}

static void preview_name(void *context, const struct ktrace_event *event, const char *text)
{
    learn_name(context, event, text, true);
}

// Before a CPU's first switch, its thread is the one that this switch takes off it. A search goes
// on where the last one ended, so that a CPU with no switches costs little.
static struct trace_thread *running_on(struct ktrace_dump *ktrace, const struct ktrace_event *event,
                                       uint16_t cpu)
{
    const struct ktrace_window *window = &ktrace->reader.window;
    uint64_t *position = &ktrace->searched_to[cpu];
    *position = max_u64(*position, ktrace_window_position(window, event));
    for (; ktrace->running[cpu] == NULL && *position < window->added; ++*position) {
        const struct ktrace_event *later = ktrace_window_at(window, *position);
        uint8_t its_cpu = 0;
        if (later->kind == KTRACE_GAP)
            break;
        if (later->kind == KTRACE_CONTEXT_SWITCH && ktrace_event_cpu(later, &its_cpu) &&
            its_cpu == cpu)
            ktrace->running[cpu] = switched_thread(ktrace, later, later->id, later->c);
    }
    return ktrace->running[cpu];
}

// Returns NULL if the record is no thread's, or the trace has not said whose.
static struct trace_thread *owner_of(struct ktrace_dump *ktrace, const struct ktrace_event *event,
                                     const struct dump_line *line)
{
    if (event->kind == KTRACE_KTHREAD_NAME)
        return kernel_thread(ktrace, event->id);
    if (event->kind == KTRACE_THREAD_NAME)
        return known_thread(ktrace, event->id, 0);
    if (event->kind == KTRACE_CONTEXT_SWITCH)
        return switched_thread(ktrace, event, event->id, event->c);
    if (!line->has_time)
        return NULL;
    struct trace_thread *running = line->has_cpu ? running_on(ktrace, event, line->cpu) : NULL;
    if (ktrace_describe(event->kind)->shape == KTRACE_SHAPE_TINY ||
        (line->has_cpu && ktrace_is_on_cpu(event)))
        return running;
    if (event->id == 0 && running != NULL && running->tid == 0)
        return running;
    return known_thread(ktrace, event->id, event->kind == KTRACE_WRAPPED_EVENT ? event->a : 0);
}

// The category that the record has in a converted trace.
static const char *category_of(const struct ktrace_dump *ktrace, const struct ktrace_event *event)
{
    switch (event->kind) {
    case KTRACE_SYSCALL_ENTER:
    case KTRACE_SYSCALL_EXIT:
        return ktrace_group_category(KTRACE_GROUP_SYSCALL);
    case KTRACE_CHANNEL_WRITE:
    case KTRACE_CHANNEL_READ:
        return FXT_CATEGORY_CHANNEL;
    case KTRACE_VCPU_ENTER:
    case KTRACE_VCPU_EXIT:
    case KTRACE_VCPU_BLOCK:
    case KTRACE_VCPU_UNBLOCK:
        return FXT_CATEGORY_VCPU;
    case KTRACE_WRAPPED_EVENT:
        return ktrace_window_payload(&ktrace->reader.window, event)->wrapped.category->text;
    case KTRACE_UNKNOWN:
        return FXT_CATEGORY_UNKNOWN;
    case KTRACE_PAGE_FAULT:
    case KTRACE_PAGE_FAULT_EXIT:
        return ktrace_group_category(ktrace_tag_group(event->tag));
    default:
        break;
    }
    const struct ktrace_description *description = ktrace_describe(event->kind);
    return ktrace_group_category(description->shape == KTRACE_SHAPE_NAMED
                                     ? ktrace_tag_group(event->tag)
                                     : (uint32_t)description->group);
}

// Prints the name that a record of `kind` gave to `id`, or else `fallback` and the id.
static void put_name(struct ktrace_dump *ktrace, enum ktrace_kind kind, uint32_t id,
                     const char *fallback)
{
    const struct interned *name = map_get(&ktrace->names, join_words(kind, id));
    char made_up[KTRACE_MAX_SPELLING];
    if (name == NULL && kind == KTRACE_IRQ_NAME)
        ktrace_spell_vector(made_up, &ktrace->reader.kernel, id);
    else if (name == NULL)
        snprintf(made_up, sizeof made_up, "%s %#" PRIx32, fallback, id);
    dump_title(ktrace->dump, "name", fxt_text_of(name != NULL ? name->text : made_up));
}

static void put_title(struct ktrace_dump *ktrace, const struct ktrace_event *event)
{
    const enum ktrace_shape shape = ktrace_describe(event->kind)->shape;
    if (shape == KTRACE_SHAPE_NAME) {
        const char *text = ktrace_window_payload(&ktrace->reader.window, event)->text;
        dump_title(ktrace->dump, "name", fxt_text_of(text));
    } else if (shape == KTRACE_SHAPE_NAMED) {
        put_name(ktrace, KTRACE_PROBE_NAME, ktrace_name_id(event), "probe");
    } else if (event->kind == KTRACE_SYSCALL_ENTER || event->kind == KTRACE_SYSCALL_EXIT) {
        put_name(ktrace, KTRACE_SYSCALL_NAME, ktrace_tiny_number(event), "syscall");
    } else if (event->kind == KTRACE_IRQ_ENTER || event->kind == KTRACE_IRQ_EXIT) {
        put_name(ktrace, KTRACE_IRQ_NAME, ktrace_tiny_number(event), "irq");
    } else if (event->kind == KTRACE_VCPU_EXIT && (event->traits & KTRACE_NO_ADDRESS) == 0) {
        put_name(ktrace, KTRACE_VCPU_EXIT_META, event->a, "exit");
    } else if (event->kind == KTRACE_VCPU_EXIT || event->kind == KTRACE_VCPU_BLOCK ||
               event->kind == KTRACE_VCPU_UNBLOCK) {
        put_name(ktrace, KTRACE_VCPU_META, event->a, "meta");
    }
}

static void put_field(struct ktrace_dump *ktrace, const struct ktrace_field *field, uint64_t value)
{
    struct dump *dump = ktrace->dump;
    if (field->format >= KTRACE_AS_STATE) {
        dump_key(dump, field->name);
        if (memo_recall(ktrace->spelled_fields, dump->out,
                        (struct memo_key){value, field->format, 0}))
            return;
        char spelling[KTRACE_MAX_SPELLING];
        ktrace_spell(spelling, field->format, (uint32_t)value);
        dump_text_value(dump, fxt_text_of(spelling));
        memo_keep(ktrace->spelled_fields, dump->out);
    } else if (field->format != KTRACE_AS_CPU) { // which has its own column
        dump_number(dump, field->name, ktrace_field_type(field), value);
    }
}

// Named and unknown records vary in size.
static bool has_field(const struct ktrace_event *event, const struct ktrace_field *field)
{
    if (ktrace_describe(event->kind)->shape != KTRACE_SHAPE_NAMED && event->kind != KTRACE_UNKNOWN)
        return true;
    const size_t size = ktrace_tag_size(event->tag); // 0 where tags have none
    return size == 0 || PAYLOAD_AT + field->low_word - offsetof(struct ktrace_event, a) < size;
}

static void put_fields(struct ktrace_dump *ktrace, const struct ktrace_event *event)
{
    struct dump *dump = ktrace->dump;
    if (event->kind == KTRACE_PROBE && ktrace_tag_size(event->tag) == SHORT_PROBE_SIZE) {
        dump_number(dump, "arg0", FXT_ARG_POINTER, event->a);
        dump_number(dump, "arg1", FXT_ARG_POINTER, event->b);
        return;
    }
    const struct ktrace_field *field = ktrace_describe(event->kind)->fields;
    for (; field->name != NULL && has_field(event, field); field++)
        put_field(ktrace, field, ktrace_field_value(field, event));
}

static struct fxt_text text_of(const struct interned *string)
{
    return (struct fxt_text){string->text, string->length, 0};
}

static void put_wrapped(struct ktrace_dump *ktrace, const struct ktrace_event *event)
{
    const struct ktrace_wrapped *wrapped =
        &ktrace_window_payload(&ktrace->reader.window, event)->wrapped;
    struct fxt_decoded_arg args[KTRACE_MAX_WRAPPED_ARGS];
    for (size_t i = 0; i < wrapped->arg_count; i++) {
        const struct ktrace_wrapped_arg *arg = &wrapped->args[i];
        args[i] = (struct fxt_decoded_arg){.type = arg->type, .name = text_of(arg->name)};
        if (arg->type == FXT_ARG_STRING)
            args[i].text = text_of(arg->text);
        else
            args[i].value = arg->bits;
    }
    struct viewer_clock *clock = &ktrace->dump->clock;
    const uint64_t rate = ktrace->reader.kernel.ticks_per_second;
    const struct fxt_record record = {
        .type = (uint8_t)wrapped->type,
        .extra = wrapped->extra,
        // The reader times a complete slice by its end, which is when it was logged.
        .ns = viewer_ns(clock, wrapped->extra, rate),
        .end_ns = viewer_ns(clock, event->ticks, rate),
        .category = text_of(wrapped->category),
        .name = text_of(wrapped->name),
        .arg_count = (uint8_t)wrapped->arg_count,
        .args = args,
    };
    dump_title(ktrace->dump, "event", fxt_text_of(dump_fxt_event_type(wrapped->type)));
    dump_fxt_event_fields(ktrace->dump, &record);
}

static void put_record(struct ktrace_dump *ktrace, const struct ktrace_event *event,
                       const struct trace_thread *incoming)
{
    static const char *const reasons[] = {
        [DROP_WILD_TIME] = "has an impossible time",
        [DROP_MALFORMED] = "is malformed",
        [DROP_UNSUPPORTED] = "is of a kind that is not converted",
        [DROP_REPEATED] = "repeats an earlier one",
    };
    struct dump *dump = ktrace->dump;
    if (event->kind == KTRACE_WRAPPED_EVENT) {
        put_wrapped(ktrace, event);
        return;
    }
    if (ktrace_describe(event->kind)->shape == KTRACE_SHAPE_OTHER)
        dump_number(dump, "tag", FXT_ARG_POINTER, event->tag);
    put_title(ktrace, event);
    put_fields(ktrace, event);
    if (incoming != NULL && incoming->name->length > 0)
        dump_text(dump, "in_name", incoming->name->text);
    if (event->kind == KTRACE_UNUSABLE)
        dump_text(dump, "problem", reasons[event->a]);
}

// Most records are tiny, and say no more than which syscall or vector.
static void put_tiny_record(struct ktrace_dump *ktrace, const struct ktrace_event *event)
{
    const struct memo_key key = {ktrace_tiny_number(event), event->kind, ktrace->renamings};
    if (!memo_recall(ktrace->tiny_records, ktrace->dump->out, key)) {
        put_record(ktrace, event, NULL);
        memo_keep(ktrace->tiny_records, ktrace->dump->out);
    }
}

static void dump_event(struct ktrace_dump *ktrace, const struct ktrace_event *event)
{
    struct dump *dump = ktrace->dump;
    struct dump_line line = {
        .offset = event->offset,
        .type = ktrace_describe(event->kind)->name,
        .category = fxt_text_of(category_of(ktrace, event)),
    };
    uint8_t cpu = 0;
    line.has_cpu = ktrace_event_cpu(event, &cpu);
    line.cpu = cpu;
    if (ktrace_has_time(event))
        dump_set_time(dump, &line, event->ticks, ktrace->reader.kernel.ticks_per_second);
    if (ktrace_describe(event->kind)->shape == KTRACE_SHAPE_NAME)
        learn_name(ktrace, event, ktrace_window_payload(&ktrace->reader.window, event)->text,
                   false);
    line.thread = owner_of(ktrace, event, &line);

    const struct trace_thread *incoming = NULL;
    if (event->kind == KTRACE_CONTEXT_SWITCH) {
        incoming = ktrace->running[cpu] = switched_thread(ktrace, event, event->a, event->d);
        line.other_thread = incoming;
    } else if (event->kind == KTRACE_THREAD_CREATE) {
        thread_in_process(ktrace, event->a, event->b);
    } else if (event->kind == KTRACE_PROC_NAME) {
        line.process = task_table_process(ktrace->tasks, event->id);
    }
    if (!dump_begin_line(dump, &line))
        return;
    if (ktrace_describe(event->kind)->shape == KTRACE_SHAPE_TINY)
        put_tiny_record(ktrace, event);
    else
        put_record(ktrace, event, incoming);
    dump_end_line(dump);
}

static void take(void *context, const struct ktrace_event *events, size_t count)
{
    struct ktrace_dump *ktrace = context;
    for (size_t i = 0; i < count && !ktrace->dump->out->failed; i++) {
        if (events[i].kind == KTRACE_GAP)
            memset(ktrace->running, 0, sizeof ktrace->running);
        else
            dump_event(ktrace, &events[i]);
    }
}

enum ktrace2fxt_status ktrace_dump_open(struct ktrace_dump *ktrace, struct dump *dump,
                                        const struct head *head, struct diagnostics *diagnostics,
                                        char error[MAX_MESSAGE])
{
    ktrace->tasks = &dump->selection.tasks;
    struct heap *heap = ktrace->tasks->heap;
    ktrace->dump = dump;
    ktrace->tiny_records = heap_alloc(heap, 1, sizeof *ktrace->tiny_records);
    ktrace->spelled_fields = heap_alloc(heap, 1, sizeof *ktrace->spelled_fields);
    fxt_strings_init(&ktrace->strings, heap);
    map_init(&ktrace->names, heap);
    map_init(&ktrace->kernel_threads, heap);
    task_table_name_process(ktrace->tasks, 0, fxt_text_of("kernel"));
    ktrace->untold = heap_alloc(heap, 1, sizeof *ktrace->untold);
    ktrace->judged = head->size;
    ktrace->head = head_is_full(head) ? NULL : heap_alloc(heap, 1, sizeof *head);
    return ktrace_reader_open(&ktrace->reader, head, dump->selection.options, &ktrace->strings,
                              diagnostics, (struct ktrace_sink){take, preview_name, ktrace}, error);
}

static void revise(struct ktrace_dump *ktrace, struct diagnostics *diagnostics)
{
    ktrace_reader_revise(&ktrace->reader, ktrace->head, ktrace->dump->selection.options,
                         diagnostics);
    ktrace->renamings++;
}

// The first bytes of a live pipe are only names, which say little of the kernel. What it had to
// assume is told once no more can be learnt.
void ktrace_dump_feed(struct ktrace_dump *ktrace, const uint8_t *bytes, size_t size)
{
    const struct ktrace_recovery *recovery = &ktrace->reader.recovery;
    if (ktrace->head != NULL && !head_is_full(ktrace->head)) {
        const size_t leading =
            (size_t)min_u64(subtract_saturating(recovery->start, recovery->input_size), size);
        head_fill(ktrace->head, bytes + leading, size - leading);
        if (recovery->input_size + size > ktrace->judged)
            revise(ktrace, ktrace->untold);
    }
    ktrace_reader_feed(&ktrace->reader, bytes, size);
}

void ktrace_dump_finish(struct ktrace_dump *ktrace)
{
    if (ktrace->head != NULL && ktrace->reader.recovery.input_size > ktrace->judged)
        revise(ktrace, ktrace->reader.diagnostics);
    ktrace_reader_finish(&ktrace->reader);
}
