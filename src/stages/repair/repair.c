#include "stages/repair/repair.h"

#include "base/format.h"
#include "base/hints.h"
#include "fxt/names.h"
#include "stages/repair/outliers.h"
#include "stages/repair/providers.h"
#include "stages/repair/second_pass.h"

#include <inttypes.h>

enum {
    SLOWEST_CLOCK = 10000000, // ticks per second
    RECORDS_BUDGET = 2 << 20,
    FLOWS_BUDGET = 1 << 20,
};

struct repair {
    struct scratch *scratch;
    const struct options *options;
    struct repair_counts *counts;
    struct diagnostics *diagnostics;
    struct fxt_sink next;
    uint64_t offset; // after the last record
    enum repair_task task;
    bool has_kernel;
    bool drops_payload;                   // with the record that it belongs to
    bool follows_magic;                   // that may start a kernel's records
    bool has_redefinitions;               // so later records cannot rely on their indexes
    const struct kernel_task *usual_task; // of the last event that put_usual_event() took
    uint64_t usual_end;                   // the offset after that
    bool awaits_header;                   // of a buffer that starts with what an earlier trace left
    bool follows_header;                  // a later one, with no timed record since
    uint64_t leftover_bytes, leftover_ticks;
    struct list leftover_definitions; // the bytes of each
    uint64_t join_offset;             // of a second save, which is not read; or 0
    struct time_span others;          // in ns: in which other providers wrote events
    uint64_t others_start;            // the earliest start of those events
    struct providers providers;
    struct order order;
    struct timestamp_outliers outliers;

    // Once it has the kernel.
    uint32_t provider;
    uint64_t ticks_per_second;
    struct rings *rings;
    struct fxt_decoder definitions; // has the kernel's strings and threads
    struct repair_trackers *trackers;
    struct fxt_output *output; // the direct one, or else one that leads to `reader`
    struct fxt_reader *reader; // of what is written here, for the next stage; or NULL
};

// The first kernels to write FXT gave the rate per millisecond. Only they have a fixed koid for
// the track of CPU 0.
uint64_t repair_find_rate(struct heap *heap, const uint8_t *head, size_t size,
                          const struct options *options, struct diagnostics *diagnostics)
{
    const size_t rate_at = load_le64(head) == FXT_MAGIC ? FXT_WORD : 0;
    if (options->ticks_per_second != 0 || size < rate_at + 2 * FXT_WORD)
        return options->ticks_per_second != 0 ? options->ticks_per_second : NS_PER_SECOND;
    const uint64_t rate = load_le64(head + rate_at + FXT_WORD);
    struct fxt_decoder *decoder = heap_alloc(heap, 1, sizeof(struct fxt_decoder));
    fxt_decoder_init(decoder, heap);
    for (size_t at = 0, step = 0;
         rate - 1 < SLOWEST_CLOCK - 1 && (step = fxt_whole_record_size(head + at, size - at)) != 0;
         at += step) {
        const struct fxt_record *record = fxt_decode(decoder, head + at, step);
        if (record->kind == FXT_KIND_KERNEL_OBJECT && record->id == FXT_FIRST_CPU_KOID &&
            fxt_text_is(record->name, "cpu-0")) {
            diagnostics_add_at(
                diagnostics, DIAG_RATE_REPAIRED, rate_at,
                "this kernel's tick rate was made one per second; it gave it per millisecond");
            return rate * 1000;
        }
    }
    return rate;
}

// ---- In file order ----

static void pass_on(struct repair *repair, const struct fxt_record *record)
{
    repair->next.put(repair->next.context, record);
}

// What has been written goes on to the next stage, with offsets that count on from the input's.
static void pass_on_written(struct repair *repair)
{
    if (repair->reader != NULL)
        fxt_output_finish(repair->output);
}

static void put_magic(struct repair *repair, uint64_t offset)
{
    uint8_t bytes[FXT_WORD];
    store_le64(bytes, FXT_MAGIC);
    pass_on(repair, &(struct fxt_record){.kind = FXT_KIND_MAGIC,
                                         .bytes = bytes,
                                         .size = sizeof bytes,
                                         .offset = offset,
                                         .header = FXT_MAGIC,
                                         .ticks_per_second = NS_PER_SECOND,
                                         .category = fxt_text_of(""),
                                         .name = fxt_text_of("")});
}

// The records that pass need these. A start after a stop only repeats them, and is left out.
static void see_definition(struct repair *repair, const struct fxt_record *record)
{
    const struct fxt_tables *tables = &repair->definitions.tables;
    const struct fxt_text *text = fxt_tables_string(tables, (uint32_t)record->id);
    const struct fxt_koids *koids =
        record->kind == FXT_KIND_THREAD ? fxt_tables_thread(tables, (uint32_t)record->id) : NULL;
    if (record->kind == FXT_KIND_STRING ? text == NULL : koids == NULL) {
        fxt_decode(&repair->definitions, record->bytes, record->size);
    } else if (koids != NULL ? memcmp(koids, &record->thread, sizeof *koids) != 0
                             : !fxt_texts_are_same(*text, record->name)) {
        repair->has_redefinitions = true;
    } else if (!repair->has_redefinitions) {
        return;
    }
    pass_on(repair, record);
}

// Whether Perfetto would take the record, with an index that is not defined as its only fault.
static bool can_be_shown(struct repair *repair, const struct fxt_record *record)
{
    if (record->kind != FXT_KIND_EVENT && fxt_mistyped_arg(record) != NULL)
        return false;
    if (record->kind == FXT_KIND_KERNEL_OBJECT)
        return true;
    for (size_t i = 0;
         record->kind == FXT_KIND_EVENT && record->type == FXT_COUNTER && i < record->arg_count;
         i++) {
        if (!fxt_arg_is_number(record->args[i].type))
            return false;
    }
    if (record->cpu < REPAIR_MAX_CPUS && repair->order.span == 0)
        order_set_base(&repair->order, record->ticks, repair->ticks_per_second);
    return record->cpu < REPAIR_MAX_CPUS && order_has_room(&repair->order, record);
}

// Returns false if a thread of the record cannot be shown.
static bool see_timed(struct repair *repair, const struct fxt_record *record)
{
    const bool is_event = record->kind == FXT_KIND_EVENT;
    const bool has_room_inside = !rings_is_quiet_inside(repair->rings, record);
    const bool gives_process = is_event || record->kind == FXT_KIND_LEGACY_SWITCH;
    const struct kernel_task *task = NULL;
    if (repair->task != REPAIR_NOTHING) {
        struct koids *koids = &repair->trackers->koids;
        task = koids_meet(koids, record->thread, gives_process);
        if (task == NULL || koids_meet(koids, record->incoming, gives_process) == NULL)
            return false;
    }
    if (is_event)
        rings_see_event(repair->rings, record);
    else
        rings_see_scheduling(repair->rings, record);
    if (task != NULL && is_event)
        order_add_event(&repair->order, record, task, has_room_inside);
    else if (task != NULL && record->kind == FXT_KIND_WAKEUP)
        order_add_wakeup(&repair->order, record, task);
    else if (task != NULL)
        order_add_switch(&repair->order, record, rings_side_of(record, false),
                         rings_side_of(record, true));
    return true;
}

static void see_kernel_record(struct repair *repair, const struct fxt_record *record)
{
    const bool is_timed = fxt_record_is_timed(record);
    const bool is_object = record->kind == FXT_KIND_KERNEL_OBJECT;
    const bool is_usable =
        record->kind == FXT_KIND_UNKNOWN ||
        (is_timed || is_object ? fxt_record_is_usable(record) && can_be_shown(repair, record)
                               : record->problem == FXT_PROBLEM_NONE);
    if (is_usable && is_timed && see_timed(repair, record))
        return;
    const enum object_fate fate =
        is_usable && is_object && repair->task != REPAIR_NOTHING
            ? koids_meet_object(&repair->trackers->koids, record, &repair->trackers->strings)
            : OBJECT_PASSES;
    const bool is_sound = is_usable && !is_timed && fate != OBJECT_IS_MALFORMED;
    if (is_timed && repair->task != REPAIR_NOTHING)
        rings_see_bad_record(repair->rings, record->offset);
    rings_see_untimed(repair->rings, record);
    if (repair->task == REPAIR_NOTHING)
        return;
    // The kernel's own header comes again after a pause, and has been written once.
    const bool is_header = record->kind == FXT_KIND_INITIALIZATION || record->header == FXT_MAGIC;
    repair->drops_payload = !is_sound;
    if (record->problem == FXT_PROBLEM_NONE && !is_sound && !is_header)
        diagnostics_add_at(repair->diagnostics, DIAG_BAD_RECORD, record->offset,
                           "a record has a time, an id or a value that Perfetto cannot show");
    if (record->kind == FXT_KIND_PADDING) {
        repair->counts->skipped_records++;
        repair->counts->skipped_bytes += record->size;
    } else if (is_header) {
        return;
    } else if (!is_sound || record->kind == FXT_KIND_PROVIDER_INFO ||
               record->kind == FXT_KIND_PROVIDER_SECTION) {
        repair->counts->malformed++;
    } else if (record->kind == FXT_KIND_STRING || record->kind == FXT_KIND_THREAD) {
        see_definition(repair, record);
    } else if (fate == OBJECT_PASSES) {
        pass_on(repair, record);
    }
}

static void settle_outlier(struct repair *repair, bool drops_it)
{
    struct timestamp_outliers *outliers = &repair->outliers;
    if (outliers->size == 0)
        return;
    if (drops_it) {
        repair->counts->wild_times++;
        diagnostics_add_at(repair->diagnostics, DIAG_WILD_TIME, outliers->offset,
                           "dropped a record whose time is far from its neighbours'");
        rings_see_bad_record(repair->rings, outliers->offset);
        rings_see_untimed(repair->rings, &(struct fxt_record){.size = outliers->size});
    } else {
        struct fxt_record *record =
            fxt_decode(&repair->definitions, outliers->bytes, outliers->size);
        record->offset = outliers->offset;
        outliers->before_ns = outliers->suspect_ns;
        see_kernel_record(repair, record);
    }
    outliers->size = 0;
}

static bool is_wild(struct repair *repair, const struct fxt_record *next)
{
    const uint64_t rate = repair->ticks_per_second;
    return outliers_is_held_wrong(&repair->outliers, next->end_ns) &&
           !rings_may_have_time(repair->rings, viewer_first_tick(repair->outliers.suspect_ns, rate),
                                rate);
}

// A held record is read again with the first definitions, so only while those hold.
static void screen_kernel_record(struct repair *repair, const struct fxt_record *record)
{
    const bool is_timed = fxt_record_is_timed(record);
    settle_outlier(repair, repair->outliers.size > 0 && is_timed && is_wild(repair, record));
    if (is_timed && repair->task == REPAIR_BUFFER && repair->join_offset == 0)
        repair->join_offset = rings_find_join(repair->rings, record, repair->has_redefinitions);
    if (repair->join_offset != 0) {
        repair->counts->skipped_records++;
        repair->counts->skipped_bytes += record->size;
        return;
    }
    repair->follows_header = record->header == FXT_MAGIC || (repair->follows_header && !is_timed);
    // Any time can follow a pause.
    if (record->header == FXT_MAGIC)
        repair->outliers.before_ns = 0;
    if (!is_timed || repair->task == REPAIR_NOTHING || repair->has_redefinitions ||
        !outliers_hold(&repair->outliers, record))
        see_kernel_record(repair, record);
}

static void start_writing(struct repair *repair)
{
    struct heap *heap = repair->scratch->heap;
    repair->counts->has_kernel = true;
    repair->trackers = repair_trackers_new(heap, repair->options, repair->ticks_per_second,
                                           repair->counts, repair->diagnostics);
    repair->trackers->provider = repair->provider;
    repair->order.names = &repair->trackers->names;
    repair->order.records = sorter_new(repair->scratch, 0, RECORDS_BUDGET);
    repair->order.flows = sorter_new(repair->scratch, sizeof(struct flow_item), FLOWS_BUDGET);
    fxt_decoder_init(&repair->definitions, heap);
    repair->definitions.given_rate = repair->ticks_per_second;
    if (repair->output == NULL) {
        repair->reader = heap_alloc(heap, 1, sizeof *repair->reader);
        repair->output = heap_alloc(heap, 1, sizeof *repair->output);
        fxt_reader_init(repair->reader, heap, repair->next);
        fxt_reader_attach(repair->reader, repair->output, heap);
        fxt_tables_create_provider(&repair->reader->decoder.tables, repair->provider);
        repair->reader->offset = repair->offset;
    }
    if (repair->task == REPAIR_BUFFER)
        fxt_write_provider(repair->output, repair->provider);
    fxt_write_rate(repair->output, repair->ticks_per_second);
    pass_on_written(repair);
}

// The reader knows them, so the records that pass may use them.
static void pass_on_leftover_definitions(struct repair *repair, uint64_t offset)
{
    for (size_t i = 0; i < repair->leftover_definitions.count; i++) {
        const uint8_t *bytes = repair->leftover_definitions.items[i];
        struct fxt_record *record = fxt_decode(
            &repair->definitions, bytes, (size_t)fxt_record_words(load_le64(bytes)) * FXT_WORD);
        record->offset = offset;
        pass_on(repair, record);
    }
}

static void meet_kernel(struct repair *repair, const struct fxt_record *rate)
{
    const bool is_buffer = repair->task == REPAIR_BUFFER;
    repair->has_kernel = true;
    repair->provider = is_buffer ? repair->options->provider_id : rate->provider;
    repair->ticks_per_second = rate->ticks_per_second;
    repair->rings =
        rings_new(repair->scratch, &repair->order, rate->ticks_per_second,
                  is_buffer ? NULL : providers_find(&repair->providers, rate->provider)->name);
    if (repair->task != REPAIR_NOTHING)
        start_writing(repair);
    pass_on_leftover_definitions(repair, rate->offset);
    rings_see_leftovers(repair->rings, repair->leftover_bytes, repair->leftover_ticks);
    if (repair->follows_magic)
        rings_see_untimed(repair->rings,
                          &(struct fxt_record){.kind = FXT_KIND_MAGIC, .size = FXT_WORD});
}

// A start that does not rewind writes its header after what the last trace left unread.
static void see_leftover(struct repair *repair, const struct fxt_record *record)
{
    repair->leftover_bytes += record->size;
    if (fxt_record_is_timed(record))
        repair->leftover_ticks = max_u64(repair->leftover_ticks, fxt_record_end_ticks(record));
    if ((record->kind == FXT_KIND_STRING || record->kind == FXT_KIND_THREAD) &&
        record->problem == FXT_PROBLEM_NONE)
        memcpy(list_add_new(&repair->leftover_definitions, repair->scratch->heap, record->size),
               record->bytes, record->size);
    else
        repair->counts->earlier_trace++;
}

static ALWAYS_INLINE void see_other_event(struct repair *repair, const struct fxt_record *event)
{
    if (event->problem != FXT_PROBLEM_NONE || !fxt_record_has_valid_times(event))
        return;
    repair->others_start = min_u64(repair->others_start, event->ns);
    repair->others.from = min_u64(repair->others.from, event->end_ns);
    repair->others.to = max_u64(repair->others.to, event->end_ns);
}

// The magic record is left out only where it is the kernel's, which the next record shows.
static NEVER_INLINE void put_slow(struct repair *repair, const struct fxt_record *record)
{
    const bool is_buffer = repair->task == REPAIR_BUFFER;
    if (repair->task == REPAIR_NOTHING ||
        (record->kind == FXT_KIND_PAYLOAD && !repair->drops_payload))
        pass_on(repair, record);
    if (record->kind == FXT_KIND_PAYLOAD)
        return;
    providers_see(&repair->providers, record);
    const bool starts_kernel =
        !repair->has_kernel && ((is_buffer && !repair->awaits_header) ||
                                (repair->follows_magic && record->kind == FXT_KIND_INITIALIZATION));
    if (repair->follows_magic && !starts_kernel && repair->task == REPAIR_PROVIDER)
        put_magic(repair, record->offset - FXT_WORD);
    repair->offset = record->offset + record->size;
    if (starts_kernel)
        meet_kernel(repair, record);
    repair->follows_magic =
        record->header == FXT_MAGIC && !repair->has_kernel && (is_buffer || record->provider != 0);
    const bool changes_provider =
        record->kind == FXT_KIND_PROVIDER_INFO || record->kind == FXT_KIND_PROVIDER_SECTION;
    repair->order.definitions += changes_provider || record->kind == FXT_KIND_STRING;
    repair->drops_payload = false;
    if (repair->has_kernel &&
        (is_buffer || (record->provider == repair->provider && !changes_provider))) {
        screen_kernel_record(repair, record);
    } else if (is_buffer) {
        if (!repair->follows_magic)
            see_leftover(repair, record);
    } else {
        if (record->kind == FXT_KIND_EVENT)
            see_other_event(repair, record);
        if (repair->task != REPAIR_NOTHING && !repair->follows_magic)
            pass_on(repair, record);
    }
    repair->has_redefinitions |= repair->has_kernel && record->kind == FXT_KIND_PROVIDER_INFO &&
                                 (is_buffer || record->id == repair->provider);
}

// Does what put_slow() would for the usual event of a kernel, if this is one.
static ALWAYS_INLINE bool put_usual_event(struct repair *repair, const struct fxt_record *event)
{
    if (repair->task == REPAIR_NOTHING || repair->has_redefinitions || repair->follows_header ||
        repair->join_offset != 0 || event->problem != FXT_PROBLEM_NONE ||
        event->type == FXT_COUNTER || !outliers_is_plausible(&repair->outliers, event) ||
        !order_has_room(&repair->order, event))
        return false;
    const struct kernel_task *task = koids_meet(&repair->trackers->koids, event->thread, true);
    if (task == NULL)
        return false;
    const bool has_room_inside =
        event->type == FXT_COMPLETE && !rings_is_quiet_inside(repair->rings, event);
    repair->outliers.before_ns = event->end_ns;
    repair->usual_task = task;
    repair->usual_end = event->offset + event->size;
    rings_see_event(repair->rings, event);
    order_add_event(&repair->order, event, task, has_room_inside);
    return true;
}

static void put(void *context, const struct fxt_record *record)
{
    struct repair *repair = context;
    const bool is_buffer = repair->task == REPAIR_BUFFER;
    if (record->kind != FXT_KIND_EVENT || repair->follows_magic ||
        (is_buffer && !repair->has_kernel)) {
        put_slow(repair, record);
        return;
    }
    repair->offset = record->offset + record->size;
    if (!is_buffer && (!repair->has_kernel || record->provider != repair->provider)) {
        see_other_event(repair, record);
        pass_on(repair, record);
    } else if (!put_usual_event(repair, record)) {
        put_slow(repair, record);
    }
}

// Does what put() would for the events that go on from a usual one.
static size_t skim(void *context, const struct fxt_record *event, size_t most)
{
    struct repair *repair = context;
    if (repair->usual_end != event->offset + event->size)
        return 0;
    const size_t count = order_add_streak(&repair->order, event, repair->usual_task, most,
                                          rings_streak_step(repair->rings, event));
    if (count == 0)
        return 0;
    const size_t size = count * FXT_BARE_BYTES;
    const uint64_t ticks = load_le64(event->bytes + size + FXT_WORD);
    repair->outliers.before_ns =
        viewer_ns(&repair->definitions.clock, ticks, event->ticks_per_second);
    repair->offset += size;
    rings_see_streak(repair->rings, event, size, ticks);
    return count;
}

void repair_see_hole(void *context, uint64_t offset, uint64_t size)
{
    struct repair *repair = context;
    if (repair->join_offset != 0)
        return;
    diagnostics_add(repair->diagnostics, DIAG_HOLE, offset,
                    "the %" PRIu64 " bytes at byte %" PRIu64
                    " are no records of a kernel's, and were skipped",
                    size, offset);
    if (!repair->has_kernel)
        return;
    settle_outlier(repair, true);
    repair->outliers.before_ns = 0;
    rings_see_hole(repair->rings, offset);
}

struct fxt_skimmer repair_skimmer(struct fxt_sink sink)
{
    return (struct fxt_skimmer){skim, sink.context};
}

// ---- In time order ----

static void warn_of_earlier_trace(const struct repair *repair)
{
    struct diagnostics *diagnostics = repair->diagnostics;
    const uint64_t earlier = repair->counts->earlier_trace;
    if (earlier > 0)
        diagnostics_add(diagnostics, DIAG_STALE_TAIL, 0,
                        "%s records that an earlier trace had left in the buffer were left out; a "
                        "rewind before the start avoids them",
                        format_count(earlier).text);
}

static struct time_span finish_rings(struct repair *repair, const struct known_provider *provider)
{
    struct diagnostics *diagnostics = repair->diagnostics;
    const uint64_t rate = repair->ticks_per_second;
    const bool is_damaged = repair->counts->ends_in_damage && repair->join_offset == 0;
    settle_outlier(repair, is_damaged);
    if (repair->join_offset != 0)
        diagnostics_add_second_capture(diagnostics, repair->join_offset);
    struct time_span others = repair->others;
    if (others.from <= others.to)
        others = (struct time_span){viewer_first_tick(others.from, rate),
                                    viewer_first_tick(others.to, rate)};
    return rings_finish(
        repair->rings,
        (struct rings_ending){rate, is_damaged, provider != NULL ? provider->overflow_offset : 0,
                              others, viewer_first_tick(repair->others_start, rate)},
        diagnostics);
}

static void write_in_time_order(struct repair *repair, struct time_span trace)
{
    struct repair_trackers *trackers = repair->trackers;
    if (repair->reader != NULL)
        repair->reader->offset = repair->offset;
    if (repair->task == REPAIR_PROVIDER)
        fxt_write_section(repair->output, repair->provider);
    fxt_writer_start(&trackers->slices.emitter.writer, repair->output, repair->ticks_per_second);
    repair_second_pass(repair->scratch, trackers, &repair->order, repair->rings, trace);
    pass_on_written(repair);
    if (repair->reader == NULL && trace.to != 0)
        repair->counts->written = (struct fxt_extent){
            repair_ns(trackers, trackers->first_ticks), repair_ns(trackers, trace.to),
            repair->ticks_per_second, trackers->cpu_count};
}

static void finish(void *context)
{
    struct repair *repair = context;
    if (repair->follows_magic && repair->task == REPAIR_PROVIDER)
        put_magic(repair, repair->offset - FXT_WORD);
    const struct known_provider *kernel = repair->has_kernel && repair->task != REPAIR_BUFFER
                                              ? providers_find(&repair->providers, repair->provider)
                                              : NULL;
    const struct time_span trace =
        repair->has_kernel ? finish_rings(repair, kernel) : (struct time_span){0, 0};
    providers_warn(&repair->providers, trace.to != 0 ? kernel : NULL, repair->diagnostics);
    if (repair->task == REPAIR_BUFFER && !repair->has_kernel)
        heap_refuse(repair->scratch->heap, "the input is " REPAIR_LATER_READ);
    if (!repair->has_kernel || repair->task == REPAIR_NOTHING)
        return;
    write_in_time_order(repair, trace);
    warn_of_earlier_trace(repair);
}

struct fxt_sink repair_start(struct scratch *scratch, enum repair_task task,
                             const struct options *options, struct fxt_sink next,
                             struct fxt_output *direct, struct repair_counts *counts,
                             struct diagnostics *diagnostics)
{
    struct repair *repair = heap_alloc(scratch->heap, 1, sizeof *repair);
    repair->scratch = scratch;
    repair->options = options;
    repair->next = next;
    repair->output = direct;
    repair->counts = counts;
    repair->diagnostics = diagnostics;
    repair->order.definitions = 1; // so that no empty place holds a header
    repair->awaits_header = task == REPAIR_BUFFER_AFTER_LEFTOVERS;
    repair->task = repair->awaits_header ? REPAIR_BUFFER : task;
    repair->others.from = repair->others_start = UINT64_MAX;
    map_init(&repair->providers.by_id, scratch->heap);
    return (struct fxt_sink){put, finish, repair};
}
