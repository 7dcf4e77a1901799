#include "stages/repair/repair.h"

#include "base/hints.h"
#include "base/spool.h"
#include "fxt/names.h"
#include "stages/repair/leaps.h"
#include "stages/repair/mend.h"

enum {
    SLOWEST_CLOCK = 10000000, // ticks per second
    RECORDS_BUDGET = 2 << 20,
    FLOWS_BUDGET = 1 << 20,
};

struct repair {
    struct scratch *scratch;
    enum repair_task task;
    bool has_kernel;
    bool drops_payload;     // with the record that it belongs to
    bool follows_magic;     // inside a provider's section
    bool has_redefinitions; // so later records cannot rely on their indexes
    uint64_t usual_end;     // the offset behind the last event that put_usual_event() took
    struct spool definitions;
    struct order order;
    struct leaps leaps;
    struct rings *rings; // once it has the kernel
    struct repair_output output;
    struct repair_threads threads;
    struct repair_runs runs;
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
    repair->output.sink.put(repair->output.sink.context, record);
}

static void put_metadata(struct repair *repair, enum fxt_kind kind)
{
    struct fxt_record *record = repair_draft(&repair->output, kind, 0, (struct fxt_koids){0, 0}, 0);
    record->name = fxt_text_of(kind == FXT_KIND_PROVIDER_INFO ? FXT_CATEGORY_MARKER : "");
    record->extra = repair->output.ticks_per_second;
    repair_put_draft(&repair->output);
}

// The records are read again with the first meaning of each index. A start after a stop only
// repeats those, and is left out.
static void see_definition(struct repair *repair, const struct fxt_record *record)
{
    const struct fxt_tables *tables = &repair->output.decoder.tables;
    const struct fxt_text *text = fxt_tables_string(tables, (uint32_t)record->id);
    const struct fxt_koids *koids =
        record->kind == FXT_KIND_THREAD ? fxt_tables_thread(tables, (uint32_t)record->id) : NULL;
    if (record->kind == FXT_KIND_STRING ? text == NULL : koids == NULL) {
        repair_decode(&repair->output, record->bytes, record->size);
        spool_add(&repair->definitions, record->bytes, record->size);
    } else if (koids != NULL ? memcmp(koids, &record->thread, sizeof *koids) != 0
                             : !fxt_texts_are_same(*text, record->name)) {
        repair->has_redefinitions = true;
    } else if (!repair->has_redefinitions) {
        return;
    }
    pass_on(repair, record);
}

static bool is_mistyped(const struct fxt_record *record, const char *name, enum fxt_arg_type type)
{
    const struct fxt_decoded_arg *arg = fxt_find_arg(record, name);
    return arg != NULL && arg->type != type;
}

// Whether Perfetto would take the record, with an index that is not defined as its only fault.
static bool can_be_shown(struct repair *repair, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_KERNEL_OBJECT)
        return record->type != FXT_OBJECT_THREAD ||
               !is_mistyped(record, FXT_KEY_PROCESS, FXT_ARG_KOID);
    if (record->kind != FXT_KIND_EVENT &&
        (is_mistyped(record, FXT_KEY_INCOMING_WEIGHT, FXT_ARG_INT32) ||
         is_mistyped(record, FXT_KEY_OUTGOING_WEIGHT, FXT_ARG_INT32)))
        return false;
    for (size_t i = 0;
         record->kind == FXT_KIND_EVENT && record->type == FXT_COUNTER && i < record->arg_count;
         i++) {
        if (!fxt_arg_is_number(record->args[i].type))
            return false;
    }
    if (record->cpu < REPAIR_MAX_CPUS && repair->order.span == 0)
        order_set_base(&repair->order, record->ticks, repair->output.ticks_per_second);
    return record->cpu < REPAIR_MAX_CPUS && order_has_room(&repair->order, record);
}

static void hold(struct repair *repair, const struct fxt_record *record)
{
    struct fxt_draft *draft = &repair->output.draft;
    const struct fxt_record *held = record;
    if (repair->has_redefinitions || record->problem != FXT_PROBLEM_NONE) {
        held = fxt_draft_start(draft, record);
        fxt_draft_encode(draft);
    }
    order_add_record(&repair->order, record, held->bytes, held->size);
    if (record->kind == FXT_KIND_EVENT || record->kind == FXT_KIND_WAKEUP)
        return;
    repair->runs.switch_kind =
        repair->runs.switch_kind == FXT_KIND_SWITCH ? FXT_KIND_SWITCH : record->kind;
    repair->runs.cpu_count = (uint16_t)max_u64(repair->runs.cpu_count, record->cpu + 1U);
}

static void see_kernel_record(struct repair *repair, const struct fxt_record *record)
{
    const bool is_timed = fxt_record_is_timed(record);
    const bool is_usable = record->kind == FXT_KIND_UNKNOWN ||
                           (is_timed || record->kind == FXT_KIND_KERNEL_OBJECT
                                ? fxt_record_is_usable(record) && can_be_shown(repair, record)
                                : record->problem == FXT_PROBLEM_NONE);
    const bool is_sound = is_usable && (repair->task == REPAIR_NOTHING ||
                                        (!is_timed && record->kind != FXT_KIND_KERNEL_OBJECT) ||
                                        repair_threads_meet(&repair->threads, record));
    if (!is_timed || !is_sound)
        rings_see_untimed(repair->rings, record);
    else if (record->kind == FXT_KIND_EVENT)
        rings_see_event(repair->rings, record);
    else
        rings_see_scheduling(repair->rings, record);
    if (repair->task == REPAIR_NOTHING)
        return;
    // The kernel's own header comes again after a pause, and has been written once.
    const bool is_header = record->kind == FXT_KIND_INITIALIZATION || record->header == FXT_MAGIC;
    repair->drops_payload = !is_sound;
    if (record->problem == FXT_PROBLEM_NONE && !is_sound && !is_header)
        diagnostics_add_at(repair->output.diagnostics, DIAG_BAD_RECORD, record->offset,
                           "a record has a time, an id or a value that Perfetto cannot show");
    if (record->kind == FXT_KIND_PADDING) {
        repair->output.counts->padding_records++;
        repair->output.counts->padding_bytes += record->size;
    } else if (is_header) {
        return;
    } else if (!is_sound || record->kind == FXT_KIND_PROVIDER_INFO ||
               record->kind == FXT_KIND_PROVIDER_SECTION) {
        repair->output.counts->malformed++;
    } else if (is_timed) {
        hold(repair, record);
    } else if (record->kind == FXT_KIND_STRING || record->kind == FXT_KIND_THREAD) {
        see_definition(repair, record);
    } else if (record->kind == FXT_KIND_KERNEL_OBJECT) {
        repair_threads_put_object(&repair->threads, record);
    } else {
        pass_on(repair, record);
    }
}

static void settle_leap(struct repair *repair, bool drops_it)
{
    struct leaps *leaps = &repair->leaps;
    if (leaps->size == 0)
        return;
    if (drops_it) {
        repair->output.counts->wild_times++;
        diagnostics_add_at(repair->output.diagnostics, DIAG_WILD_TIME, leaps->offset,
                           "dropped a record whose time is far from its neighbours'");
        rings_see_untimed(repair->rings, &(struct fxt_record){.size = leaps->size});
    } else {
        struct fxt_record *record = repair_decode(&repair->output, leaps->bytes, leaps->size);
        record->offset = leaps->offset;
        leaps->before_ns = leaps->suspect_ns;
        see_kernel_record(repair, record);
    }
    leaps->size = 0;
}

// In a stream, a quiet ring's one record can be as late as the busy ones have come.
static bool is_wild(struct repair *repair, const struct fxt_record *next)
{
    struct repair_output *output = &repair->output;
    return leaps_is_refuted(&repair->leaps, next->end_ns) &&
           leaps_are_apart(repair->leaps.suspect_ns,
                           viewer_ns(&output->decoder.clock, rings_last_ticks(repair->rings),
                                     output->ticks_per_second));
}

// A held record is read again with the first definitions, so only while those hold.
static void screen_kernel_record(struct repair *repair, const struct fxt_record *record)
{
    const bool is_timed = fxt_record_is_timed(record);
    settle_leap(repair, repair->leaps.size > 0 && is_timed && is_wild(repair, record));
    // Any time can follow a pause.
    if (record->header == FXT_MAGIC)
        repair->leaps.before_ns = 0;
    if (!is_timed || repair->task == REPAIR_NOTHING || repair->has_redefinitions ||
        !leaps_hold(&repair->leaps, record))
        see_kernel_record(repair, record);
}

static void meet_kernel(struct repair *repair, const struct fxt_record *rate)
{
    struct repair_output *output = &repair->output;
    repair->has_kernel = true;
    output->provider = repair->task == REPAIR_BUFFER ? output->provider : rate->provider;
    output->decoder.given_rate = output->ticks_per_second = rate->ticks_per_second;
    repair->runs.rings = repair->rings =
        rings_new(repair->scratch, &repair->order, rate->ticks_per_second);
    output->nanosecond = (rate->ticks_per_second - 1) / NS_PER_SECOND + 1;
    if (repair->task == REPAIR_BUFFER)
        put_metadata(repair, FXT_KIND_PROVIDER_INFO);
    if (repair->task != REPAIR_NOTHING)
        put_metadata(repair, FXT_KIND_INITIALIZATION);
}

static NEVER_INLINE void put_slow(struct repair *repair, const struct fxt_record *record)
{
    const bool is_buffer = repair->task == REPAIR_BUFFER;
    if (repair->task == REPAIR_NOTHING ||
        (record->kind == FXT_KIND_PAYLOAD && !repair->drops_payload) ||
        (record->offset == 0 && record->header == FXT_MAGIC))
        pass_on(repair, record);
    if (record->kind == FXT_KIND_PAYLOAD)
        return;
    repair->output.offset = record->offset + record->size;
    const bool starts_kernel =
        !repair->has_kernel &&
        (is_buffer || (repair->follows_magic && record->kind == FXT_KIND_INITIALIZATION));
    if (starts_kernel) {
        meet_kernel(repair, record);
        if (!is_buffer)
            rings_see_untimed(repair->rings,
                              &(struct fxt_record){.kind = FXT_KIND_MAGIC, .size = FXT_WORD});
    }
    repair->follows_magic = record->header == FXT_MAGIC && record->provider != 0;
    const bool changes_provider =
        record->kind == FXT_KIND_PROVIDER_INFO || record->kind == FXT_KIND_PROVIDER_SECTION;
    repair->drops_payload = false;
    if (is_buffer ||
        (repair->has_kernel && record->provider == repair->output.provider && !changes_provider))
        screen_kernel_record(repair, record);
    else if (repair->task != REPAIR_NOTHING && record->header != FXT_MAGIC)
        pass_on(repair, record);
    repair->has_redefinitions |= repair->has_kernel && record->kind == FXT_KIND_PROVIDER_INFO &&
                                 (is_buffer || record->id == repair->output.provider);
}

// Does what put_slow() would for the usual event of a kernel, if this is one.
static ALWAYS_INLINE bool put_usual_event(struct repair *repair, const struct fxt_record *event)
{
    if (repair->task == REPAIR_NOTHING || repair->has_redefinitions ||
        event->problem != FXT_PROBLEM_NONE || event->type == FXT_COUNTER ||
        !leaps_follows(&repair->leaps, event) || !order_has_room(&repair->order, event) ||
        !repair_threads_meet_one(&repair->threads, event->thread, true))
        return false;
    repair->leaps.before_ns = event->end_ns;
    repair->usual_end = event->offset + event->size;
    rings_see_event(repair->rings, event);
    order_add_record(&repair->order, event, event->bytes, event->size);
    return true;
}

static void put(void *context, const struct fxt_record *record)
{
    struct repair *repair = context;
    const bool is_buffer = repair->task == REPAIR_BUFFER;
    if (record->kind != FXT_KIND_EVENT || (is_buffer && !repair->has_kernel)) {
        put_slow(repair, record);
        return;
    }
    repair->output.offset = record->offset + record->size;
    repair->follows_magic = false;
    if (!is_buffer && (!repair->has_kernel || record->provider != repair->output.provider))
        pass_on(repair, record);
    else if (!put_usual_event(repair, record))
        put_slow(repair, record);
}

// Does what put() would for the events that go on from a usual one.
static size_t skim(void *context, const struct fxt_record *event, size_t most)
{
    struct repair *repair = context;
    if (repair->usual_end != event->offset + event->size)
        return 0;
    const size_t count =
        order_add_streak(&repair->order, event, most, rings_streak_step(repair->rings, event));
    if (count == 0)
        return 0;
    const size_t size = count * FXT_BARE_BYTES;
    const uint64_t ticks = load_le64(event->bytes + size + FXT_WORD);
    repair->leaps.before_ns =
        viewer_ns(&repair->output.decoder.clock, ticks, event->ticks_per_second);
    repair->output.offset += size;
    rings_see_streak(repair->rings, size, ticks);
    return count;
}

struct fxt_skimmer repair_skimmer(struct fxt_sink sink)
{
    return (struct fxt_skimmer){skim, sink.context};
}

// ---- In time order ----

static void put_again(void *context, const struct fxt_record *record)
{
    struct fxt_record copy = *record;
    repair_put(context, &copy);
}

static void restore_definitions(struct repair *repair)
{
    struct fxt_reader *reader = heap_alloc(repair->scratch->heap, 1, sizeof *reader);
    fxt_reader_init(reader, repair->scratch->heap,
                    (struct fxt_sink){put_again, NULL, &repair->output});
    spool_read(&repair->definitions, fxt_reader_take, reader);
    fxt_reader_end(reader);
}

static void finish(void *context)
{
    struct repair *repair = context;
    const bool ends_in_damage = repair->output.counts->ends_in_damage;
    if (!repair->has_kernel)
        return;
    settle_leap(repair, ends_in_damage);
    rings_finish(repair->rings, repair->output.ticks_per_second, ends_in_damage,
                 repair->output.diagnostics);
    if (repair->task == REPAIR_NOTHING)
        return;
    if (repair->task == REPAIR_PROVIDER) {
        put_metadata(repair, FXT_KIND_PROVIDER_SECTION);
        put_metadata(repair, FXT_KIND_INITIALIZATION);
    }
    if (repair->has_redefinitions)
        restore_definitions(repair);
    repair_threads_name_rest(&repair->threads);
    repair_mend(repair->scratch, &repair->order, &repair->runs);
}

struct fxt_sink repair_start(struct scratch *scratch, enum repair_task task, uint32_t provider_id,
                             struct fxt_sink next, struct fxt_output *direct,
                             struct repair_counts *counts, struct diagnostics *diagnostics)
{
    struct repair *repair = heap_alloc(scratch->heap, 1, sizeof *repair);
    repair->scratch = repair->definitions.scratch = scratch;
    repair->output.diagnostics = diagnostics;
    repair->task = task;
    if (task != REPAIR_NOTHING) {
        repair->order.records = sorter_new(scratch, 0, RECORDS_BUDGET);
        repair->order.flows = sorter_new(scratch, sizeof(struct flow_item), FLOWS_BUDGET);
    }
    repair->output.sink = next;
    repair->output.direct = direct;
    repair->output.counts = counts;
    repair->output.provider = provider_id;
    fxt_decoder_init(&repair->output.decoder, scratch->heap);
    repair->threads.heap = scratch->heap;
    repair->threads.output = &repair->output;
    repair_threads_init(&repair->threads);
    repair->runs.threads = &repair->threads;
    return (struct fxt_sink){put, finish, repair};
}
