// The fast paths change nothing that a trace shows. They are shut here by taking one event at a
// time, with an output that always seems full.
#include "import/importer.h"
#include "support/damage.h"
#include "support/layouts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const CAPTURES[] = {
    "good-tiny.ktrace",
    "good-known-workload.ktrace",
    "good-paused.ktrace",
    "good-irq-only.ktrace",
    "good-full-1mb.ktrace",
    "good-switches-kernel-threads.ktrace",
    "good-2018-05-known-workload.ktrace",
    "good-2021-sched-detail.ktrace",
    "good-vcpu-arm64.ktrace",
    "bad-irq-only-unwritten-slot.ktrace",
};

struct slow_import {
    struct heap heap;
    struct head head;
    struct options options;
    struct diagnostics warnings;
    struct record_counts counts;
    struct fxt_strings strings;
    struct fxt_output output;
    struct ktrace_reader reader;

    struct ktrace_sink importer;
    struct capture written;
};

static bool collect(void *context, const void *bytes, size_t size)
{
    kt_raw(context, bytes, size);
    return true;
}

static void take_singly(void *context, const struct ktrace_event *events, size_t count)
{
    struct slow_import *import = context;
    for (size_t i = 0; i < count; i++) {
        fxt_output_finish(&import->output);
        import->output.limit = import->output.next;
        import->importer.take(import->importer.context, &events[i], 1);
    }
}

static void preview_name(void *context, const struct ktrace_event *event, const char *text)
{
    const struct slow_import *import = context;
    import->importer.preview_name(import->importer.context, event, text);
}

static struct slow_import *import_slowly(const struct capture *capture)
{
    struct slow_import *import = calloc(1, sizeof *import);
    if (import == NULL)
        abort();
    if (setjmp(import->heap.on_failure) != 0)
        abort();
    char error[MAX_MESSAGE];
    options_init(&import->options);
    head_fill(&import->head, capture->bytes, capture->size);
    fxt_strings_init(&import->strings, &import->heap);
    fxt_output_init(&import->output, &import->heap, collect, &import->written);
    struct importer *importer =
        importer_new(&import->heap, &import->options, &import->counts, &import->warnings);
    import->importer = importer_sink(importer);
    assert_int_equal(ktrace_reader_open(&import->reader, &import->head, &import->options,
                                        &import->strings, &import->warnings,
                                        (struct ktrace_sink){take_singly, preview_name, import},
                                        error),
                     KTRACE2FXT_OK);
    importer_start(importer, &import->reader, &import->strings,
                   (struct import_target){.output = &import->output});
    ktrace_reader_feed(&import->reader, capture->bytes, capture->size);
    ktrace_reader_finish(&import->reader);
    importer_finish(importer);
    fxt_output_finish(&import->output);
    return import;
}

static void release(struct slow_import *import)
{
    heap_release(&import->heap);
    kt_free(&import->written);
    free(import);
}

static void assert_same_story(const struct capture *capture)
{
    const unsigned parts = EVERYTHING | THREADS | CATEGORIES | PRIORITIES;
    struct slow_import *import = import_slowly(capture);
    struct story *fast = story_of_bytes(capture->bytes, capture->size, (struct story_setup){0});
    struct story slow = {0};
    if (!check_fxt(import->written.bytes, import->written.size, CHECK_EVERYTHING, &slow.trace))
        fail_msg("the slow trace is unsound: %s", slow.trace.problem);
    assert_true(strcmp(story_text(&slow, parts), story_text(fast, parts)) == 0);
    seen_free(&slow.trace);
    free(slow.text);
    story_free(fast);
    release(import);
}

TEST(fast_paths_change_nothing_in_real_captures)
{
    for (size_t i = 0; i < LENGTH_OF(CAPTURES); i++) {
        struct capture capture = kt_load(CAPTURES[i]);
        assert_same_story(&capture);
        kt_free(&capture);
    }
}

// Flipped bits leave records that frame well and contradict each other; zeros leave holes.
TEST(fast_paths_change_nothing_in_damaged_captures)
{
    const size_t intact = 8192;
    for (uint64_t round = 0; round < 6 * LENGTH_OF(CAPTURES); round++) {
        uint64_t seed = round;
        struct capture capture = kt_load(CAPTURES[round % LENGTH_OF(CAPTURES)]);
        capture.size = min_size(capture.size, 150000);
        for (size_t i = 0; i < 300; i++) {
            uint8_t *place =
                capture.bytes + intact + next_random(&seed) % (capture.size - 2 * intact);
            if (i < round % 4 * 5)
                memset(place, 0, next_random(&seed) % 300);
            else
                *place ^= (uint8_t)(1 << next_random(&seed) % 8);
        }
        assert_same_story(&capture);
        kt_free(&capture);
    }
}

TEST(a_filter_that_keeps_nothing_counts_each_record_that_it_can_remove)
{
    static const char *const kinds[] = {"IRQ_ENTER",      "IRQ_EXIT",   "SYSCALL_EXIT",
                                        "CONTEXT_SWITCH", "PAGE_FAULT", "CHANNEL_WRITE"};
    const char *const filters[] = {"groups=vm", "from=1000s", "process=7", "process=nobody"};
    for (size_t i = 0; i < LENGTH_OF(filters) * LENGTH_OF(kinds); i++) {
        struct capture capture = kt_load("good-known-workload.ktrace");
        struct story *story = story_of(&capture, filters[i / LENGTH_OF(kinds)]);
        char path[64];
        snprintf(path, sizeof path, "events %s converted", kinds[i % LENGTH_OF(kinds)]);
        assert_int_equal(story_reported(story, path), 0);
        story_free(story);
    }
}

TEST(every_name_of_a_renamed_process_is_written)
{
    struct capture capture = kt_start();
    kt_name(&capture, KT_PROC_NAME, 1300, 0, "first");
    kt_name(&capture, KT_PROC_NAME, 1300, 0, "second");
    struct story *story = story_of(&capture, NULL);
    size_t found = 0;
    for (size_t at = 0; at < story->output.size; at += FXT_WORD)
        found +=
            memcmp(story->output.bytes + at, found == 0 ? "first\0\0" : "second\0", FXT_WORD) == 0;
    assert_int_equal(found, 2);
    story_free(story);
}

static uint32_t pick(uint64_t *seed, uint32_t choices)
{
    return next_random(seed) % choices;
}

static uint32_t pick_thread(uint64_t *seed)
{
    static const uint32_t threads[] = {THREAD_A, THREAD_B, THREAD_C, 1301, THREAD_DPC, THREAD_IDLE};
    return threads[pick(seed, LENGTH_OF(threads))];
}

static void add_wrapped_event(struct capture *capture, uint64_t ticks, uint32_t tid, uint64_t *seed)
{
    static const char *const names[] = {"kernel:vm/x", "kernel:vm/y", "kernel:vm/"};
    const unsigned type = pick(seed, 2) == 0 ? FX_COMPLETE : pick(seed, 11);
    struct fxt_file record = {0};
    fx_event(&record, type, type == FX_COMPLETE ? ticks - pick(seed, 1U << pick(seed, 9)) : ticks,
             (struct fx_thread){PROCESS_P, tid != 0 ? tid : 0x71000001}, names[pick(seed, 3)],
             type == FX_COMPLETE ? ticks : pick(seed, 2));
    kt_wrap(capture, KT_PAGE_FAULT, &record);
}

// Well-formed records among a few threads, CPUs and objects, with little regard to sense or order.
static struct capture nonsense(uint64_t *seed)
{
    static const enum kt_event quads[] = {
        KT_PAGE_FAULT,    KT_PAGE_FAULT_EXIT,    KT_INHERIT_PRIORITY, KT_FUTEX_WAIT,
        KT_FUTEX_WOKE,    KT_KERNEL_MUTEX_BLOCK, KT_OBJECT_DELETE,    KT_CHANNEL_CREATE,
        KT_CHANNEL_WRITE, KT_CHANNEL_WRITE,      KT_CHANNEL_READ,     KT_CHANNEL_READ,
        KT_PORT_WAIT,     KT_PORT_WAIT_DONE,     KT_KWAIT_BLOCK,      KT_KWAIT_WAKE,
        KT_KWAIT_UNBLOCK, KT_VCPU_ENTER,         KT_VCPU_EXIT,        KT_THREAD_CREATE};
    static const uint32_t objects[] = {2000, 2001, 2000, 2001, 2000, 2001, 1301};
    static const uint32_t vectors[] = {7, 14, 14, KT_TIMER_VECTOR};
    struct capture capture = {0};
    kt_header(&capture, pick(seed, 2) == 0 ? 1000000 : 2400000);
    kt_kernel_names(&capture);
    kt_live_names(&capture);
    uint32_t running[2] = {pick_thread(seed), THREAD_IDLE};
    const uint32_t step = 2U << pick(seed, 6);
    const uint32_t order = 2U << pick(seed, 6); // one record in so many is out of it
    const uint32_t sorts = 12 + pick(seed, 5);
    uint64_t now = 100000;
    for (uint32_t count = 20 + pick(seed, 300); count > 0; count--) {
        now += pick(seed, step);
        const uint64_t ticks = pick(seed, order) == 0 ? now + pick(seed, 200) - 150 : now;
        const uint8_t cpu = (uint8_t)pick(seed, 2);
        const uint32_t thread = pick(seed, order) == 0 ? pick_thread(seed) : running[cpu];
        const uint32_t tid = thread < KT_KERNEL_BASE ? thread : 0;
        const uint32_t sort = pick(seed, sorts);
        if (sort < 5) {
            const uint32_t object = objects[pick(seed, LENGTH_OF(objects))];
            kt_quad(&capture, ticks, quads[pick(seed, LENGTH_OF(quads))], tid, object, 2001, 0,
                    cpu);
        } else if (sort < 7) {
            running[cpu] = pick_thread(seed);
            kt_switch(&capture, ticks, cpu, thread, 1 + pick(seed, 7), running[cpu]);
        } else if (sort < 9) {
            kt_tiny(&capture, ticks, KT_SYSCALL_ENTER + pick(seed, 2), cpu, 3 + pick(seed, 2));
        } else if (sort == 9) {
            kt_tiny(&capture, ticks, KT_IRQ_ENTER + pick(seed, 2), cpu, vectors[pick(seed, 4)]);
        } else if (sort < 12) {
            const unsigned flags = pick(seed, 16);
            kt_named(&capture, ticks,
                     (struct kt_named){KT_SCHED,
                                       flags,
                                       pick(seed, 2),
                                       (flags & KT_ON_CPU) != 0 ? cpu : tid,
                                       2,
                                       {pick(seed, 2), 0}});
        } else if (sort > 12) {
            add_wrapped_event(&capture, ticks, tid, seed);
        } else if (pick(seed, 4) == 0) {
            kt_raw(&capture, NULL, 16U << pick(seed, 6));
        }
    }
    return capture;
}

// story_of_bytes() also holds each to both checkers.
TEST(fast_paths_change_nothing_in_nonsense)
{
    for (uint64_t round = 0; round < 500; round++) {
        uint64_t seed = round;
        struct capture capture = nonsense(&seed);
        assert_same_story(&capture);
        char options[64];
        const uint32_t from = pick(&seed, 2000);
        snprintf(options, sizeof options, "from=%uns to=%uns", from, from + 1 + pick(&seed, 2000));
        story_free(
            story_of_bytes(capture.bytes, capture.size, (struct story_setup){.options = options}));
        kt_free(&capture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fast_paths_change_nothing_in_real_captures),
        cmocka_unit_test(fast_paths_change_nothing_in_damaged_captures),
        cmocka_unit_test(a_filter_that_keeps_nothing_counts_each_record_that_it_can_remove),
        cmocka_unit_test(every_name_of_a_renamed_process_is_written),
        cmocka_unit_test(fast_paths_change_nothing_in_nonsense),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
