// Damage may cost what the damaged records held, and no more. Each kind is done to real captures at
// seeded places, and every run and whole slice of the result is looked for in the undamaged trace.
// KTRACE2FXT_ROUNDS sets how many places are tried, and KTRACE2FXT_SEED picks other ones. An
// operand is a pattern for the tests to run.
#include "support/damage.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_TIMED_NUMBER = 0x030,
    FIRST_KOID = 1024,
    EDGE_RECORDS = 100, // nothing can vouch for the first and last times
};

static const char *const CAPTURES[] = {
    "good-known-workload.ktrace",          "good-restarted.ktrace", "good-2021-boot.ktrace",
    "good-arm64-known-workload.ktrace",    "good-tiny.ktrace",      "good-2019-01-boot.ktrace",
    "good-switches-kernel-threads.ktrace",
};

struct trial {
    const char *name;
    uint64_t seed;
    struct capture whole;
    struct story *truth;
    struct capture damaged;
    size_t at;    // a timed record, chosen at random
    char how[64]; // what else it takes to make a known case of a failure
    uint64_t millisecond;
    size_t failures;
};

static size_t size_at(const struct capture *capture, size_t at)
{
    return (capture->bytes[at] & 0xfU) * 8;
}

static uint32_t number_at(const struct capture *capture, size_t at)
{
    return capture->bytes[at + 1] | (capture->bytes[at + 2] & 0xfU) << 8;
}

static bool has_time(const struct capture *capture, size_t at)
{
    return number_at(capture, at) >= FIRST_TIMED_NUMBER;
}

static uint64_t time_at(const struct capture *capture, size_t at)
{
    uint64_t ticks = 0;
    for (size_t i = 0; i < 8; i++)
        ticks |= (uint64_t)capture->bytes[at + 8 + i] << 8 * i;
    return ticks;
}

static void move_time(struct capture *capture, size_t at, uint64_t by)
{
    const uint64_t ticks = time_at(capture, at) + by;
    for (size_t i = 0; i < 8 && has_time(capture, at); i++)
        capture->bytes[at + 8 + i] = (uint8_t)(ticks >> 8 * i);
}

// The first record that starts at `least` or later.
static size_t record_from(const struct capture *capture, size_t least)
{
    size_t at = 0;
    while (at < least)
        at += size_at(capture, at);
    return at;
}

static size_t count_between(const struct capture *capture, size_t from, size_t to)
{
    size_t count = 0;
    for (size_t at = 0; at < to; at += size_at(capture, at))
        count += at + size_at(capture, at) > from;
    return count;
}

// A record with timed ones before it, and with `room` bytes and some more records behind it.
static size_t pick_place(struct trial *trial, size_t room)
{
    const struct capture *whole = &trial->whole;
    size_t first = 0;
    for (size_t in_a_row = 0; in_a_row < EDGE_RECORDS; first += size_at(whole, first))
        in_a_row = has_time(whole, first) ? in_a_row + 1 : 0;
    const size_t last = whole->size - room - EDGE_RECORDS * 32;
    size_t at = record_from(whole, first + next_random(&trial->seed) % (last - first));
    while (!has_time(whole, at))
        at += size_at(whole, at);
    return trial->at = at;
}

// What a damaged trace shows that the true one does not.
struct excess {
    size_t runs;
    size_t slices;
    uint64_t longest; // in ticks
};

static void add_excess(struct excess *excess, size_t *count, uint64_t ticks, uint64_t slack)
{
    *count += ticks > slack;
    excess->longest = ticks > excess->longest ? ticks : excess->longest;
}

static uint64_t overlap(uint64_t start, uint64_t end, uint64_t other_start, uint64_t other_end)
{
    start = other_start > start ? other_start : start;
    end = other_end < end ? other_end : end;
    return end > start ? end - start : 0;
}

// The mark of an unfinished slice is on its end or, if it is one record, on that.
static bool is_whole_slice(const struct seen_trace *trace, const struct seen_event *event)
{
    return (event->type == SEEN_BEGIN || event->type == SEEN_COMPLETE) &&
           !seen_has_arg(trace, event, "began_before_trace") &&
           !seen_has_arg(trace, event->partner != NULL ? event->partner : event, "unfinished");
}

// How much of the slice lies outside the true one that covers most of it.
static uint64_t growth_of(const struct seen_trace *truth, const struct seen_event *slice,
                          size_t *cursor)
{
    const struct seen_event *events = truth->events.at;
    while (*cursor < truth->events.count &&
           (events[*cursor].tid < slice->tid ||
            (events[*cursor].tid == slice->tid && events[*cursor].ticks < slice->end)))
        ++*cursor;
    const uint64_t length = slice->end - slice->ticks;
    uint64_t covered = 0;
    for (size_t i = *cursor; i-- > 0 && events[i].tid == slice->tid && covered < length;) {
        const uint64_t shared = overlap(slice->ticks, slice->end, events[i].ticks, events[i].end);
        if (shared > covered && events[i].name.length == slice->name.length &&
            memcmp(events[i].name.bytes, slice->name.bytes, (size_t)slice->name.length) == 0)
            covered = shared;
    }
    return length - covered;
}

// Made-up ids are given in order of appearance, so only threads with koids can be matched.
static bool is_koid(uint64_t tid)
{
    return tid >= FIRST_KOID && tid < 0x71000000;
}

static int by_thread_and_start(const void *left, const void *right)
{
    const struct seen_run *a = left;
    const struct seen_run *b = right;
    if (a->tid != b->tid)
        return a->tid < b->tid ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static void sort_runs(struct seen_trace *trace)
{
    qsort(trace->runs.at, trace->runs.count, sizeof(struct seen_run), by_thread_and_start);
}

// How much of the run lies outside its thread's true ones.
static uint64_t growth_of_run(const struct seen_trace *truth, const struct seen_run *run,
                              size_t *cursor)
{
    const struct seen_run *runs = truth->runs.at;
    while (*cursor < truth->runs.count &&
           (runs[*cursor].tid < run->tid ||
            (runs[*cursor].tid == run->tid && runs[*cursor].start < run->end)))
        ++*cursor;
    uint64_t uncovered = run->end - run->start;
    for (size_t i = *cursor; i-- > 0 && runs[i].tid == run->tid && uncovered > 0;)
        uncovered -= overlap(run->start, run->end, runs[i].start, runs[i].end);
    return uncovered;
}

static struct excess find_excess(const struct trial *trial, struct story *story)
{
    const struct seen_trace *truth = &trial->truth->trace;
    const uint64_t slack = trial->millisecond / 5;
    struct excess excess = {0};
    sort_runs(&story->trace);
    for (size_t i = 0, cursor = 0; i < story->trace.runs.count; i++) {
        const struct seen_run *run = &story->trace.runs.at[i];
        if (is_koid(run->tid))
            add_excess(&excess, &excess.runs, growth_of_run(truth, run, &cursor), slack);
    }
    for (size_t i = 0, cursor = 0; i < story->trace.events.count; i++) {
        const struct seen_event *event = &story->trace.events.at[i];
        if (is_koid(event->tid) && is_whole_slice(&story->trace, event))
            add_excess(&excess, &excess.slices, growth_of(truth, event, &cursor), slack);
    }
    return excess;
}

struct allowance {
    size_t records;    // that may be lost
    size_t changes;    // runs, and slices, that may show more than the truth
    bool may_be_sound; // to all appearances
};

static struct story *judge(struct trial *trial, struct allowance allowed)
{
    struct story *story = story_of(&trial->damaged, NULL);
    const struct excess excess = find_excess(trial, story);
    const int64_t lost = (int64_t)story_figure(trial->truth, KTRACE2FXT_RECORDS_CONVERTED) -
                         (int64_t)story_figure(story, KTRACE2FXT_RECORDS_CONVERTED);
    const bool is_damaged = story_figure(story, KTRACE2FXT_DAMAGED) != 0;
    const uint64_t cpus = story_figure(story, KTRACE2FXT_CPUS);
    if (excess.runs > allowed.changes || excess.slices > allowed.changes ||
        lost > (int64_t)allowed.records || (!is_damaged && !allowed.may_be_sound) ||
        cpus > story_figure(trial->truth, KTRACE2FXT_CPUS)) {
        print_error("%s at %zu%s: %zu runs and %zu slices grew, by up to %" PRIu64 " us; %" PRId64
                    " records lost of %zu; damaged %d; %" PRIu64 " CPUs\n",
                    trial->name, trial->at, trial->how, excess.runs, excess.slices,
                    excess.longest * 1000 / trial->millisecond, lost, allowed.records, is_damaged,
                    cpus);
        trial->failures++;
    }
    return story;
}

static struct trial start_trial(const char *name)
{
    struct trial trial = {.name = name, .whole = kt_load(name)};
    trial.truth = story_of_bytes(trial.whole.bytes, trial.whole.size, (struct story_setup){0});
    sort_runs(&trial.truth->trace);
    trial.millisecond = trial.truth->trace.ticks_per_second / 1000;
    trial.damaged = start_of(&trial.whole, trial.whole.size);
    return trial;
}

static size_t end_trial(struct trial *trial)
{
    story_free(trial->truth);
    kt_free(&trial->whole);
    kt_free(&trial->damaged);
    return trial->failures;
}

static uint64_t setting(const char *name, uint64_t usual)
{
    const char *text = getenv(name);
    return text != NULL ? strtoull(text, NULL, 10) : usual;
}

static void try_everywhere(void (*try_once)(struct trial *))
{
    size_t failures = 0;
    for (size_t i = 0; i < LENGTH_OF(CAPTURES); i++) {
        struct trial trial = start_trial(CAPTURES[i]);
        for (uint64_t round = 0; round < setting("KTRACE2FXT_ROUNDS", 6); round++) {
            trial.seed = (setting("KTRACE2FXT_SEED", 0) << 32) + round * LENGTH_OF(CAPTURES) + i;
            next_random(&trial.seed);
            try_once(&trial);
            trial.damaged = start_of(&trial.whole, trial.whole.size);
        }
        failures += end_trial(&trial);
    }
    assert_int_equal(failures, 0);
}

static size_t pick_size(struct trial *trial)
{
    return (size_t)128 << next_random(&trial->seed) % 8;
}

static void overwrite(struct trial *trial)
{
    const size_t size = pick_size(trial);
    const size_t at = pick_place(trial, size + 32) + next_random(&trial->seed) % 4 * 8;
    const uint32_t kind = next_random(&trial->seed) % 3;
    trial->at = at;
    snprintf(trial->how, sizeof trial->how, ", size %zu, kind %" PRIu32, size, kind);
    memset(trial->damaged.bytes + at, kind == 0 ? 0 : 0xff, size);
    if (kind == 2)
        fill_with_noise(trial->damaged.bytes + at, size, &trial->seed);
    story_free(
        judge(trial, (struct allowance){count_between(&trial->whole, at, at + size), 0, false}));
}

TEST(nothing_grows_across_zeros_or_ones_or_noise)
{
    try_everywhere(overwrite);
}

// The page is from `source` in the same capture, as it would be 6 s later.
static struct story *put_foreign_page(struct trial *trial, size_t at, size_t source, size_t size)
{
    struct capture later = start_of(&trial->whole, trial->whole.size);
    for (size_t record = 0; record < later.size; record += size_at(&later, record))
        move_time(&later, record, 6000 * trial->millisecond);
    memcpy(trial->damaged.bytes + at, later.bytes + source, size);
    kt_free(&later);
    trial->at = at;
    snprintf(trial->how, sizeof trial->how, ", from %zu, size %zu", source, size);
    // At each edge a record can be half of each capture, and look whole.
    return judge(trial,
                 (struct allowance){count_between(&trial->whole, at, at + size) + 2, 0, false});
}

static void insert_foreign_page(struct trial *trial)
{
    const size_t size = pick_size(trial);
    const size_t source = pick_place(trial, size + 32) + next_random(&trial->seed) % 4 * 8;
    const size_t at = pick_place(trial, size + 32) + next_random(&trial->seed) % 4 * 8;
    story_free(put_foreign_page(trial, at, source, size));
}

TEST(a_page_of_a_later_capture_is_a_hole)
{
    try_everywhere(insert_foreign_page);
}

static void leap(struct trial *trial)
{
    const size_t count = 10;
    const uint64_t by = (1500 + next_random(&trial->seed) % 9000) * trial->millisecond;
    size_t at = pick_place(trial, count * 48);
    for (size_t i = 0; i < count; i++, at += size_at(&trial->whole, at))
        move_time(&trial->damaged, at, by);
    story_free(judge(trial, (struct allowance){count, 0, false}));
}

TEST(records_that_leap_ahead_cost_no_others)
{
    try_everywhere(leap);
}

static void bend_time(struct trial *trial, size_t at, int64_t by)
{
    move_time(&trial->damaged, at, (uint64_t)by);
    trial->at = at;
    snprintf(trial->how, sizeof trial->how, ", by %" PRId64, by);
    story_free(judge(trial, (struct allowance){2, 2, true}));
}

static void bend_one_time(struct trial *trial)
{
    const int64_t by = (int64_t)(trial->millisecond * 9 / 10 << next_random(&trial->seed) % 11);
    const size_t at = pick_place(trial, 0);
    bend_time(trial, at, next_random(&trial->seed) % 2 == 0 ? by : -by);
}

TEST(one_wrong_time_harms_only_its_own_run_and_slices)
{
    try_everywhere(bend_one_time);
}

static void splice(struct trial *trial, size_t end_of_first, size_t start_of_second)
{
    snprintf(trial->how, sizeof trial->how, ", %zu joined to %zu", end_of_first, start_of_second);
    trial->damaged.size = end_of_first;
    kt_raw(&trial->damaged, trial->whole.bytes + start_of_second,
           trial->whole.size - start_of_second);
}

static void double_chunk(struct trial *trial)
{
    const size_t size = 2 * pick_size(trial);
    const size_t at = pick_place(trial, size + 32) + next_random(&trial->seed) % 4 * 8;
    splice(trial, at + size, at);
    story_free(judge(trial, (struct allowance){1, 0, false}));
}

TEST(a_doubled_chunk_is_damage_and_counts_once)
{
    try_everywhere(double_chunk);
}

// Whether the switches that are left show that some between `from` and `to` are missing.
static bool breaks_a_chain(const struct capture *capture, size_t from, size_t to)
{
    const uint8_t *running[256] = {0};
    for (size_t at = 0; at < capture->size; at += size_at(capture, at)) {
        const uint8_t *record = capture->bytes + at;
        if (number_at(capture, at) != (KT_CONTEXT_SWITCH & 0xfff) || (at >= from && at < to))
            continue;
        if (running[record[20]] != NULL && memcmp(running[record[20]], record + 4, 4) != 0)
            return true;
        running[record[20]] = record + 16;
    }
    return false;
}

static void drop_chunk(struct trial *trial)
{
    const size_t size = 2 * pick_size(trial);
    const size_t from = pick_place(trial, size + 48);
    const size_t to = record_from(&trial->whole, from + size);
    splice(trial, from, to);
    // Where the records were is a guess, and it cannot be seen at all if the chains stay whole.
    const bool shows = breaks_a_chain(&trial->whole, from, to);
    story_free(judge(trial, (struct allowance){count_between(&trial->whole, from, to),
                                               shows ? 8 : SIZE_MAX, !shows}));
}

TEST(a_missing_chunk_is_damage_where_the_switches_show_it)
{
    try_everywhere(drop_chunk);
}

static void skew_cpu(struct trial *trial)
{
    const struct capture *whole = &trial->whole;
    const uint8_t cpu = (uint8_t)(next_random(&trial->seed) % 4);
    const uint64_t size =
        (uint64_t[]){20, 50, 400, 3000}[next_random(&trial->seed) % 4] * trial->millisecond;
    const bool is_ahead = size >= 400 * trial->millisecond || next_random(&trial->seed) % 2 == 0;
    for (size_t at = 0; at < whole->size; at += size_at(whole, at)) {
        // Where the record has its CPU: tiny ones, faults and switches.
        const uint32_t number = number_at(whole, at) - FIRST_TIMED_NUMBER;
        const size_t cpu_at = number < 4 ? 4 : number < 6 ? 28 : number == 0x10 ? 20 : 0;
        if (cpu_at != 0 && whole->bytes[at + cpu_at] == cpu)
            move_time(&trial->damaged, at, is_ahead ? size : 0 - size);
    }
    trial->at = cpu;
    struct story *story = judge(trial, (struct allowance){0, 8, true});
    assert_non_null(story_warning(story, "clocks-differ"));
    assert_int_equal(story_figure(story, KTRACE2FXT_DAMAGED), 0);
    story_free(story);
}

TEST(a_cpu_whose_clock_differs_loses_nothing)
{
    try_everywhere(skew_cpu);
}

// ---- Known cases ----

static void conclude(struct trial *trial, size_t records, const char *code, uint64_t offset)
{
    struct story *story = judge(trial, (struct allowance){records, 0, false});
    assert_non_null(story_warning(story, code));
    assert_int_equal(story_warning(story, code)->first_offset, offset);
    assert_null(story_warning(story, "stale-tail"));
    assert_int_equal(story_figure(story, KTRACE2FXT_DURATION_NS),
                     story_figure(trial->truth, KTRACE2FXT_DURATION_NS));
    story_free(story);
    assert_int_equal(end_trial(trial), 0);
}

TEST(a_write_does_not_stretch_across_64_kib_of_zeros)
{
    struct trial trial = start_trial("good-known-workload.ktrace");
    memset(trial.damaged.bytes + 49152, 0, 65536);
    const size_t first_lost =
        record_offset(&trial.whole, count_between(&trial.whole, 0, 49153) - 1);
    conclude(&trial, count_between(&trial.whole, 49152, 49152 + 65536), "hole", first_lost);
}

TEST(a_time_that_is_887_ms_ahead_costs_its_record)
{
    struct trial trial = start_trial("good-restarted.ktrace");
    trial.damaged.bytes[18531] |= 0x80;
    conclude(&trial, 1, "wild-timestamp", 18520);
}

TEST(a_page_of_ones_that_starts_inside_a_switch_invents_no_cpu)
{
    struct trial trial = start_trial("good-restarted.ktrace");
    memset(trial.damaged.bytes + 40088, 0xff, 4096);
    conclude(&trial, count_between(&trial.whole, 40088, 40088 + 4096), "hole", 40072);
}

TEST(a_kib_that_is_missing_or_doubled_is_found)
{
    struct trial trial = start_trial("good-restarted.ktrace");
    splice(&trial, 20480, 21504);
    conclude(&trial, 47, "missing-switch", 20480);
    trial = start_trial("good-restarted.ktrace");
    splice(&trial, 21504, 20480);
    conclude(&trial, 0, "repeated-records", 21504);
}

// Longer silences lie between the last good switch and the chunk, but its thread logs after them.
TEST(a_missing_chunk_lies_behind_the_last_record_of_its_thread)
{
    static const struct {
        const char *name;
        size_t from, to;
    } chunks[] = {
        {"good-switches-kernel-threads.ktrace", 325936, 334144},
        {"good-switches-kernel-threads.ktrace", 332144, 334192},
        {"good-2019-01-boot.ktrace", 84960, 101344},
    };
    for (size_t i = 0; i < LENGTH_OF(chunks); i++) {
        struct trial trial = start_trial(chunks[i].name);
        splice(&trial, chunks[i].from, chunks[i].to);
        conclude(&trial, count_between(&trial.whole, chunks[i].from, chunks[i].to),
                 "missing-switch", chunks[i].from);
    }
}

// The joint makes a record whose time is 786 ms ahead, and a hole behind it.
TEST(a_hole_does_not_keep_the_time_of_a_dropped_record)
{
    struct trial trial = start_trial("good-restarted.ktrace");
    splice(&trial, 126632, 126376);
    conclude(&trial, 0, "repeated-records", 126672);
}

// The kernel thread that the switch at byte 34,224 starts lives and dies in the hole.
TEST(a_switch_is_whole_if_the_next_tag_is)
{
    struct trial trial = start_trial("good-switches-kernel-threads.ktrace");
    memset(trial.damaged.bytes + 34264, 0xff, 256);
    conclude(&trial, count_between(&trial.whole, 34264, 34264 + 256), "hole", 34256);
}

TEST(a_record_that_is_half_of_each_capture_starts_and_ends_nothing)
{
    static const struct {
        const char *name;
        size_t at, source, size;
    } pages[] = {
        {"good-known-workload.ktrace", 114616, 109160, 1024},
        {"good-2019-01-boot.ktrace", 238080, 52464, 16384},
        {"good-2019-01-boot.ktrace", 246192, 53280, 1024},
    };
    for (size_t i = 0; i < LENGTH_OF(pages); i++) {
        struct trial trial = start_trial(pages[i].name);
        story_free(put_foreign_page(&trial, pages[i].at, pages[i].source, pages[i].size));
        assert_int_equal(end_trial(&trial), 0);
    }
}

// The last whole record before the page read the clock 2 ms after it had its place.
TEST(no_run_lasts_until_a_time_that_is_ahead_of_the_hole)
{
    struct trial trial = start_trial("good-tiny.ktrace");
    story_free(put_foreign_page(&trial, 44304, 45856, 1024));
    assert_int_equal(end_trial(&trial), 0);
}

// Thread 1321 enters IRQ 14 at byte 40,024, and is preempted. Its PAGE_FAULT is in the hole.
TEST(an_exception_whose_fault_is_lost_stops_at_the_hole)
{
    struct trial trial = start_trial("good-restarted.ktrace");
    struct story *story = put_foreign_page(&trial, 40264, 108568, 16384);
    size_t found = 0;
    for (size_t i = 0; i < story->trace.events.count; i++) {
        const struct seen_event *event = &story->trace.events.at[i];
        if (event->tid != 1321 || event->ticks != time_at(&trial.whole, 40024))
            continue;
        assert_true(seen_has_arg(&story->trace, event, "unfinished"));
        assert_int_equal(event->end, time_at(&trial.whole, 40232));
        found++;
    }
    assert_int_equal(found, 1);
    story_free(story);
    assert_int_equal(end_trial(&trial), 0);
}

TEST(a_wrong_time_beside_late_records_costs_only_its_own)
{
    struct trial trial = start_trial("good-2021-boot.ktrace");
    move_time(&trial.damaged, 272136, 0 - UINT64_C(46080000));
    conclude(&trial, 1, "wild-timestamp", 272136);
}

// CPUs stall for about as long, 3.6 ms, soon after.
TEST(stalls_do_not_make_one_wrong_time_a_clock_that_differs)
{
    struct trial trial = start_trial("good-2021-boot.ktrace");
    move_time(&trial.damaged, 170768, 360000);
    conclude(&trial, 1, "wild-timestamp", 170768);
}

// Two threads take turns of 1 ms, each in a call for most of its turn and all of the other's.
TEST(nobody_is_busy_in_a_long_hole)
{
    const uint64_t ms = 1000000;
    struct capture capture = kt_start();
    size_t hole = 0;
    for (uint64_t turn = 0; turn < 200; turn++) {
        const uint64_t start = (1000 + turn) * ms;
        kt_switch(&capture, start, 0, turn % 2 == 0 ? THREAD_A : THREAD_B, KT_READY,
                  turn % 2 == 0 ? THREAD_B : THREAD_A);
        if (turn > 1)
            kt_exit(&capture, start + 1000, 0, SYS_CHANNEL_READ);
        kt_enter(&capture, start + 2000, 0, SYS_CHANNEL_READ);
        hole = turn == 49 ? capture.size : hole;
        if (turn == 150)
            memset(capture.bytes + hole, 0, capture.size - hole);
    }
    struct story *story = story_of(&capture, NULL);
    uint64_t busy = 0;
    for (size_t i = 0; i < story->trace.runs.count; i++)
        busy += story->trace.runs.at[i].end - story->trace.runs.at[i].start;
    assert_int_equal(busy, 97 * ms + 2 * 2000);
    for (size_t i = 0; i < story->trace.events.count; i++) {
        const struct seen_event *event = &story->trace.events.at[i];
        assert_true(event->type != SEEN_BEGIN || event->end - event->ticks <= 2 * ms);
    }
    story_free(story);
}

TEST(a_clock_that_jumps_in_mid_trace_costs_no_record)
{
    struct capture capture = kt_start();
    for (uint64_t i = 0; i < 20000; i++) {
        const uint8_t cpu = i % 2;
        const uint64_t ticks = 1000000000 + i * 10000 + (cpu == 1 && i > 12000 ? 5000000 : 0);
        kt_switch(&capture, ticks, cpu, THREAD_IDLE, KT_READY, THREAD_IDLE);
    }
    struct story *story = story_of(&capture, NULL);
    assert_non_null(story_warning(story, "clocks-differ"));
    assert_int_equal(story_figure(story, KTRACE2FXT_RECORDS_DROPPED), 0);
    story_free(story);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_grows_across_zeros_or_ones_or_noise),
        cmocka_unit_test(a_page_of_a_later_capture_is_a_hole),
        cmocka_unit_test(records_that_leap_ahead_cost_no_others),
        cmocka_unit_test(one_wrong_time_harms_only_its_own_run_and_slices),
        cmocka_unit_test(a_doubled_chunk_is_damage_and_counts_once),
        cmocka_unit_test(a_missing_chunk_is_damage_where_the_switches_show_it),
        cmocka_unit_test(a_cpu_whose_clock_differs_loses_nothing),
        cmocka_unit_test(a_write_does_not_stretch_across_64_kib_of_zeros),
        cmocka_unit_test(a_time_that_is_887_ms_ahead_costs_its_record),
        cmocka_unit_test(a_page_of_ones_that_starts_inside_a_switch_invents_no_cpu),
        cmocka_unit_test(a_kib_that_is_missing_or_doubled_is_found),
        cmocka_unit_test(a_missing_chunk_lies_behind_the_last_record_of_its_thread),
        cmocka_unit_test(a_hole_does_not_keep_the_time_of_a_dropped_record),
        cmocka_unit_test(a_switch_is_whole_if_the_next_tag_is),
        cmocka_unit_test(a_record_that_is_half_of_each_capture_starts_and_ends_nothing),
        cmocka_unit_test(no_run_lasts_until_a_time_that_is_ahead_of_the_hole),
        cmocka_unit_test(an_exception_whose_fault_is_lost_stops_at_the_hole),
        cmocka_unit_test(a_wrong_time_beside_late_records_costs_only_its_own),
        cmocka_unit_test(stalls_do_not_make_one_wrong_time_a_clock_that_differs),
        cmocka_unit_test(nobody_is_busy_in_a_long_hole),
        cmocka_unit_test(a_clock_that_jumps_in_mid_trace_costs_no_record),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
