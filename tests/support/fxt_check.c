#include "support/fxt_check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_STRING = 32000,
    DEEPEST_SLICE = 254,
    ARG_STRING = 6,
    ARG_KOID = 8,
};

struct party {
    uint64_t pid;
    uint64_t tid;
};

struct reader {
    struct seen_trace *trace;
    enum check_level level;
    const uint8_t *bytes;
    size_t record; // these three are offsets
    size_t next;
    size_t limit;
    SEEN_LIST(struct seen_text) strings;
    struct party threads[256];
    bool has_thread[256];
    size_t run_on_cpu[256]; // an index plus 1; 0 while idle
    uint64_t last_scheduled;
};

// A list's capacity is its count, rounded up to a power of two.
static void *grow(void *items, size_t count, size_t item_size)
{
    if ((count & (count - 1)) == 0)
        items = realloc(items, (count > 0 ? 2 * count : 1) * item_size);
    if (items == NULL)
        abort();
    return items;
}

#define APPEND(list, ...)                                                                          \
    ((list).at = grow((list).at, (list).count, sizeof *(list).at),                                 \
     (list).at[(list).count] = (__VA_ARGS__), (list).count++)

static bool require_at(struct seen_trace *trace, size_t offset, bool holds, const char *problem)
{
    if (!holds && trace->problem[0] == '\0')
        snprintf(trace->problem, sizeof trace->problem, "%s, at byte %zu", problem, offset);
    return holds;
}

static bool require(struct reader *reader, bool holds, const char *problem)
{
    return require_at(reader->trace, reader->record, holds, problem);
}

static uint64_t bits(uint64_t word, unsigned first, unsigned last)
{
    return word >> first & ((UINT64_C(2) << (last - first)) - 1);
}

bool seen_text_is(struct seen_text text, const char *expected)
{
    return (size_t)text.length == strlen(expected) &&
           memcmp(text.bytes, expected, (size_t)text.length) == 0;
}

bool seen_has_arg(const struct seen_trace *trace, const struct seen_event *event, const char *name)
{
    for (size_t i = 0; i < event->arg_count; i++) {
        if (seen_text_is(trace->args.at[event->first_arg + i].name, name))
            return true;
    }
    return false;
}

// ---- Threads and processes ----

static size_t *slot_of(const struct seen_trace *trace, uint64_t koid, bool is_process)
{
    for (uint64_t probe = koid * 0x9e3779b97f4a7c15 >> 32;; probe++) {
        size_t *slot = &trace->task_slots.at[probe % trace->task_slots.count];
        if (*slot == 0 || (trace->tasks.at[*slot - 1].koid == koid &&
                           trace->tasks.at[*slot - 1].is_process == is_process))
            return slot;
    }
}

struct seen_task *seen_task(const struct seen_trace *trace, uint64_t koid, bool is_process)
{
    const size_t slot = trace->task_slots.count > 0 ? *slot_of(trace, koid, is_process) : 0;
    return slot > 0 ? &trace->tasks.at[slot - 1] : NULL;
}

static void add_task(struct seen_trace *trace, struct seen_task task)
{
    size_t first_new = APPEND(trace->tasks, task);
    if (2 * trace->tasks.count > trace->task_slots.count) {
        free(trace->task_slots.at);
        trace->task_slots.count = 8 * trace->tasks.count;
        trace->task_slots.at = calloc(trace->task_slots.count, sizeof(size_t));
        if (trace->task_slots.at == NULL)
            abort();
        first_new = 0;
    }
    for (size_t i = first_new; i < trace->tasks.count; i++)
        *slot_of(trace, trace->tasks.at[i].koid, trace->tasks.at[i].is_process) = i + 1;
}

static struct seen_task *use_thread(struct reader *reader, struct party party)
{
    struct seen_task *thread = seen_task(reader->trace, party.tid, false);
    require(reader, thread != NULL, "a thread is used before it is named");
    require(reader, thread == NULL || thread->pid == party.pid, "a thread has two processes");
    require(reader, seen_task(reader->trace, party.pid, true) != NULL,
            "a process is used before it is named");
    return thread;
}

// ---- The parts of a record ----

static uint64_t take_word(struct reader *reader)
{
    if (!require(reader, reader->next + 8 <= reader->limit, "a record is too short for its parts"))
        return 0;
    uint64_t word = 0;
    for (size_t i = 0; i < 8; i++)
        word |= (uint64_t)reader->bytes[reader->next + i] << 8 * i;
    reader->next += 8;
    return word;
}

static bool is_utf8(const uint8_t *bytes, size_t size)
{
    static const uint32_t least[] = {1, 0x80, 0x800, 0x10000}; // a NUL would hide what follows it
    for (size_t at = 0; at < size;) {
        const uint8_t lead = bytes[at++];
        const size_t more = lead < 0x80 ? 0 : lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
        if ((lead & 0xc0) == 0x80 || lead > 0xf4 || more > size - at)
            return false;
        uint32_t point = more == 0 ? lead : lead & 0x3fU >> more;
        for (size_t i = 0; i < more; i++) {
            if ((bytes[at] & 0xc0) != 0x80)
                return false;
            point = point << 6 | (bytes[at++] & 0x3fU);
        }
        if (point < least[more] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
            return false;
    }
    return true;
}

static struct seen_text take_text(struct reader *reader, uint64_t length)
{
    const size_t padded = (size_t)(length + 7) / 8 * 8;
    if (!require(reader, length <= LONGEST_STRING && reader->next + padded <= reader->limit,
                 "a text is too long"))
        return (struct seen_text){"", 0};
    const uint8_t *bytes = reader->bytes + reader->next;
    reader->next += padded;
    require(reader, is_utf8(bytes, (size_t)length), "a text is not UTF-8");
    for (size_t i = (size_t)length; i < padded; i++)
        require(reader, bytes[i] == 0, "padding is not zero");
    return (struct seen_text){(const char *)bytes, (int)length};
}

static struct seen_text take_string(struct reader *reader, uint64_t ref)
{
    if (ref >= 0x8000)
        return take_text(reader, ref - 0x8000);
    const bool is_set = ref < reader->strings.count && reader->strings.at[ref].bytes != NULL;
    require(reader, ref == 0 || is_set, "a string index is not set");
    return is_set ? reader->strings.at[ref] : (struct seen_text){"", 0};
}

static struct party take_thread(struct reader *reader, uint64_t ref)
{
    if (ref == 0) {
        const uint64_t pid = take_word(reader);
        return (struct party){pid, take_word(reader)};
    }
    require(reader, reader->has_thread[ref], "a thread index is not set");
    return reader->threads[ref];
}

static void take_args(struct reader *reader, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        const size_t start = reader->next;
        const uint64_t header = take_word(reader);
        struct seen_arg arg = {.type = (unsigned)bits(header, 0, 3), .value = header >> 32};
        arg.name = take_string(reader, bits(header, 16, 31));
        require(reader, arg.type <= 9, "an argument's type is unknown");
        if (arg.type == ARG_STRING)
            arg.text = take_string(reader, bits(header, 32, 47));
        else if (arg.type >= 3 && arg.type <= ARG_KOID)
            arg.value = take_word(reader);
        require(reader, reader->next == start + 8 * bits(header, 4, 15),
                "an argument's size is wrong");
        APPEND(reader->trace->args, arg);
    }
}

// ---- Records ----

static void read_metadata(struct reader *reader, uint64_t header)
{
    const uint64_t type = bits(header, 16, 19);
    const uint64_t provider = bits(header, 20, 51);
    if (type == 1) {
        take_text(reader, bits(header, 52, 59));
        reader->trace->provider_id = provider;
        reader->trace->ticks_per_second = 0;
        reader->strings.count = 0;
        memset(reader->has_thread, 0, sizeof reader->has_thread);
    } else if (type == 2 || type == 3) {
        require(reader, provider == reader->trace->provider_id, "a provider is unknown");
        require(reader, header >> 52 == 0, "a provider event is unknown");
        reader->trace->buffer_full_events += type == 3;
    } else {
        require(reader, header == 0x0016547846040010, "a metadata record is unknown");
    }
}

static void read_string(struct reader *reader, uint64_t header)
{
    const uint64_t index = bits(header, 16, 30);
    require(reader, index != 0, "string index 0 is set");
    while (reader->strings.count <= index)
        APPEND(reader->strings, (struct seen_text){NULL, 0});
    reader->strings.at[index] = take_text(reader, bits(header, 32, 46));
}

static void read_thread(struct reader *reader, uint64_t header)
{
    const uint64_t index = bits(header, 16, 23);
    require(reader, index != 0, "thread index 0 is set");
    reader->threads[index] = take_thread(reader, 0);
    reader->has_thread[index] = true;
}

static void read_event(struct reader *reader, uint64_t header)
{
    struct seen_event event = {.type = (unsigned)bits(header, 16, 19), .offset = reader->record};
    require(reader, event.type <= SEEN_FLOW_END, "an event's type is unknown");
    event.ticks = take_word(reader);
    const struct party party = take_thread(reader, bits(header, 24, 31));
    event.pid = party.pid;
    event.tid = party.tid;
    event.category = take_string(reader, bits(header, 32, 47));
    event.name = take_string(reader, bits(header, 48, 63));
    event.first_arg = reader->trace->args.count;
    event.arg_count = (size_t)bits(header, 20, 23);
    take_args(reader, event.arg_count);
    if (event.type != SEEN_BEGIN && event.type != SEEN_END)
        event.extra = take_word(reader);
    event.end = event.type == SEEN_COMPLETE ? event.extra : event.ticks;
    APPEND(reader->trace->events, event);
    if (reader->level < CHECK_EVERYTHING)
        return;
    use_thread(reader, party);
    require(reader, reader->trace->ticks_per_second != 0, "an event precedes the tick rate");
    require(reader, event.end >= event.ticks, "a duration is negative");
}

static void read_kernel_object(struct reader *reader, uint64_t header)
{
    struct seen_trace *trace = reader->trace;
    const uint64_t type = bits(header, 16, 23);
    struct seen_task task = {.koid = take_word(reader), .is_process = type == 1};
    task.name = take_string(reader, bits(header, 24, 39));
    task.pid = task.is_process ? task.koid : UINT64_MAX;
    const size_t first_arg = trace->args.count;
    take_args(reader, bits(header, 40, 43));
    for (size_t i = first_arg; i < trace->args.count; i++) {
        if (trace->args.at[i].type == ARG_KOID && seen_text_is(trace->args.at[i].name, "process"))
            task.pid = trace->args.at[i].value;
    }
    if (type != 1 && type != 2)
        return;
    struct seen_task *known = seen_task(trace, task.koid, task.is_process);
    if (reader->level == CHECK_EVERYTHING) {
        require(reader, task.name.length > 0, "a name is empty");
        require(reader, task.is_process || task.koid != 0, "a thread has tid 0");
        require(reader, task.pid != UINT64_MAX, "a thread has no process");
        require(reader, (task.koid | task.pid) <= UINT32_MAX, "an id has more than 32 bits");
        require(reader, known == NULL || known->pid == task.pid, "a thread has two processes");
    }
    if (known != NULL)
        known->name = task.name;
    else
        add_task(trace, task);
}

static void keep_schedule_in_order(struct reader *reader, uint64_t ticks)
{
    require(reader, ticks >= reader->last_scheduled, "a scheduling record is out of time order");
    reader->last_scheduled = ticks;
}

static void read_switch(struct reader *reader, uint64_t header)
{
    struct seen_trace *trace = reader->trace;
    const uint64_t ticks = take_word(reader);
    const struct party out = take_thread(reader, bits(header, 28, 35));
    const struct party in = take_thread(reader, bits(header, 36, 43));
    const uint8_t cpu = (uint8_t)bits(header, 16, 23);
    const uint8_t state = (uint8_t)bits(header, 24, 27);
    const uint8_t priority = (uint8_t)bits(header, 52, 59);
    require(reader, state <= 5, "a thread state is unknown");
    if (reader->level < CHECK_EVERYTHING)
        return;
    keep_schedule_in_order(reader, ticks);
    struct seen_task *outgoing = use_thread(reader, out);
    struct seen_task *incoming = use_thread(reader, in);
    if (outgoing == NULL || incoming == NULL)
        return;

    const size_t run = reader->run_on_cpu[cpu];
    const bool was_idle = out.pid == 0 && bits(header, 44, 51) == 0;
    require(reader, was_idle ? run == 0 : run > 0 && trace->runs.at[run - 1].tid == out.tid,
            "a switch takes out a thread that was not on its CPU");
    if (run > 0) {
        trace->runs.at[run - 1].end = ticks;
        trace->runs.at[run - 1].end_state = state;
        outgoing->is_running = false;
    }
    reader->run_on_cpu[cpu] = 0;
    if (in.pid == 0 && priority == 0)
        return;
    require(reader, !incoming->is_running, "a thread runs on two CPUs");
    incoming->is_running = true;
    APPEND(trace->runs, (struct seen_run){in.tid, ticks, ticks, cpu, priority, 0});
    reader->run_on_cpu[cpu] = trace->runs.count;
}

static void read_wakeup(struct reader *reader, uint64_t header)
{
    const uint64_t ticks = take_word(reader);
    const uint64_t tid = take_word(reader);
    const size_t first_arg = reader->trace->args.count;
    take_args(reader, bits(header, 16, 19));
    uint64_t waker = 0;
    for (size_t i = first_arg; i < reader->trace->args.count; i++) {
        const struct seen_arg *arg = &reader->trace->args.at[i];
        if (arg->type == ARG_KOID && seen_text_is(arg->name, "waker"))
            waker = arg->value;
    }
    APPEND(reader->trace->wakeups, (struct seen_wakeup){tid, ticks, waker});
    if (reader->level < CHECK_EVERYTHING)
        return;
    keep_schedule_in_order(reader, ticks);
    const struct seen_task *thread = seen_task(reader->trace, tid, false);
    require(reader, thread != NULL, "a thread is woken before it is named");
    require(reader, thread == NULL || !thread->is_running, "a running thread is woken");
}

static void read_record(struct reader *reader, uint64_t header)
{
    const uint64_t type = bits(header, 0, 3);
    if (type == 0) {
        read_metadata(reader, header);
    } else if (type == 1) {
        reader->trace->ticks_per_second = take_word(reader);
        require(reader, reader->trace->ticks_per_second != 0, "the tick rate is 0");
    } else if (type == 2) {
        read_string(reader, header);
    } else if (type == 3) {
        read_thread(reader, header);
    } else if (type == 4) {
        read_event(reader, header);
    } else if (type == 7) {
        read_kernel_object(reader, header);
    } else if (type == 8 && header >> 60 == 0) {
        read_switch(reader, header);
    } else if (type == 8 && header >> 60 == 2) {
        read_wakeup(reader, header);
    } else {
        require(reader, false, "a record is of a type that no conversion needs");
    }
    require(reader, reader->next == reader->limit, "a record has spare words");
}

// ---- Slices and flows, in the order in which Perfetto takes them ----

static int compare_keys(const uint64_t left[3], const uint64_t right[3])
{
    for (size_t i = 0; i < 3; i++) {
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    }
    return 0;
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct seen_event *a = left;
    const struct seen_event *b = right;
    return compare_keys((const uint64_t[]){a->tid, a->ticks, a->offset},
                        (const uint64_t[]){b->tid, b->ticks, b->offset});
}

static int by_flow_and_time(const void *left, const void *right)
{
    const struct seen_event *a = left;
    const struct seen_event *b = right;
    return compare_keys((const uint64_t[]){a->extra, a->ticks, a->offset},
                        (const uint64_t[]){b->extra, b->ticks, b->offset});
}

static void pair_begins_with_ends(struct seen_trace *trace, struct seen_event *events, size_t count)
{
    struct seen_event *open[DEEPEST_SLICE];
    size_t depth = 0;
    for (struct seen_event *event = events; event < events + count; event++) {
        if (event->type == SEEN_BEGIN) {
            if (!require_at(trace, event->offset, depth < DEEPEST_SLICE, "slices nest too deep"))
                return;
            open[depth++] = event;
        } else if (event->type == SEEN_END) {
            if (!require_at(trace, event->offset, depth > 0, "an end has no begin"))
                return;
            open[--depth]->partner = event;
            open[depth]->end = event->ticks;
        }
    }
    if (depth > 0)
        require_at(trace, open[0]->offset, false, "a begin has no end");
}

static bool has_ended(const struct seen_event *slice, const struct seen_event *event)
{
    return slice->partner != NULL ? slice->partner < event : slice->end <= event->ticks;
}

static void nest_and_anchor(struct seen_trace *trace, struct seen_event *events, size_t count)
{
    const struct seen_event *open[DEEPEST_SLICE + 1];
    const struct seen_event *latest = NULL;
    size_t depth = 0;
    for (struct seen_event *event = events; event < events + count; event++) {
        if (event->type >= SEEN_FLOW_BEGIN) {
            require_at(trace, event->offset, latest != NULL && latest->ticks == event->ticks,
                       "a flow has no anchor at its time");
            event->partner = latest;
        }
        if (event->type != SEEN_INSTANT && event->type != SEEN_BEGIN &&
            event->type != SEEN_COMPLETE)
            continue;
        while (depth > 0 && has_ended(open[depth - 1], event))
            depth--;
        require_at(trace, event->offset, depth == 0 || event->end <= open[depth - 1]->end,
                   "a slice outlasts its parent");
        if (!require_at(trace, event->offset, depth <= DEEPEST_SLICE, "slices nest too deep"))
            return;
        event->depth = depth;
        open[depth++] = event;
        latest = event;
    }
}

static void join_flows(struct seen_trace *trace)
{
    SEEN_LIST(struct seen_event) parts = {0};
    for (size_t i = 0; i < trace->events.count; i++) {
        if (trace->events.at[i].type >= SEEN_FLOW_BEGIN)
            APPEND(parts, trace->events.at[i]);
    }
    if (parts.count > 0)
        qsort(parts.at, parts.count, sizeof *parts.at, by_flow_and_time);
    for (size_t i = 0; i < parts.count; i++) {
        const struct seen_event *part = &parts.at[i];
        const bool is_first = i == 0 || part[-1].extra != part->extra;
        const bool is_last = i + 1 == parts.count || part[1].extra != part->extra;
        require_at(trace, part->offset, is_first == (part->type == SEEN_FLOW_BEGIN),
                   "a flow does not start with its one begin");
        require_at(trace, part->offset, is_last == (part->type == SEEN_FLOW_END),
                   "a flow does not finish with its one end");
        if (!is_first)
            APPEND(trace->arrows, (struct seen_arrow){part[-1].partner, part->partner});
    }
    free(parts.at);
}

static void check_events(struct seen_trace *trace)
{
    struct seen_event *events = trace->events.at;
    if (events == NULL)
        return;
    qsort(events, trace->events.count, sizeof *events, by_thread_and_time);
    for (size_t first = 0, next = 0; first < trace->events.count; first = next) {
        while (next < trace->events.count && events[next].tid == events[first].tid)
            next++;
        pair_begins_with_ends(trace, events + first, next - first);
        nest_and_anchor(trace, events + first, next - first);
    }
    join_flows(trace);
}

bool check_fxt(const uint8_t *bytes, size_t size, enum check_level level, struct seen_trace *trace)
{
    *trace = (struct seen_trace){0};
    struct reader reader = {.trace = trace, .level = level, .bytes = bytes};
    require(&reader, size >= 8 && memcmp(bytes, "\x10\0\x04\x46\x78\x54\x16", 8) == 0,
            "the file does not start with the magic");
    while (reader.record < size && trace->problem[0] == '\0') {
        reader.next = reader.record;
        reader.limit = size;
        const uint64_t header = take_word(&reader);
        const uint64_t words = bits(header, 4, bits(header, 0, 3) == 15 ? 35 : 15);
        if (!require(&reader, words > 0 && words <= (size - reader.record) / 8,
                     "a record is empty or cut"))
            break;
        reader.limit = reader.record + 8 * (size_t)words;
        if (level > CHECK_FRAMING)
            read_record(&reader, header);
        reader.record = reader.limit;
        trace->records++;
    }
    free(reader.strings.at);
    for (size_t cpu = 0; cpu < 256; cpu++)
        require(&reader, reader.run_on_cpu[cpu] == 0, "a run never ends");
    if (level == CHECK_EVERYTHING && trace->problem[0] == '\0')
        check_events(trace);
    return trace->problem[0] == '\0';
}

void seen_free(struct seen_trace *trace)
{
    free(trace->tasks.at);
    free(trace->events.at);
    free(trace->args.at);
    free(trace->runs.at);
    free(trace->wakeups.at);
    free(trace->arrows.at);
    free(trace->task_slots.at);
    *trace = (struct seen_trace){0};
}
