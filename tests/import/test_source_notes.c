// Source notes, which tell a filter what each output record stands for. They also turn the fast
// paths off, so a trace that is stripped of them shows that neither changes anything.
#include "import/importer.h"
#include "support/damage.h"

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

struct noted_import {
    struct heap heap;
    struct head head;
    struct options options;
    struct diagnostics warnings;
    struct record_counts counts;
    struct fxt_strings strings;
    struct fxt_output output;
    struct ktrace_reader reader;

    struct capture noted;
    struct capture stripped;
    uint64_t notes[KTRACE_KINDS];
    uint64_t stand_ins[KTRACE_KINDS];
};

static bool collect(void *context, const void *bytes, size_t size)
{
    kt_raw(context, bytes, size);
    return true;
}

static enum fxt_record_type type_that_stands_for(uint64_t kind)
{
    if (kind == KTRACE_CONTEXT_SWITCH)
        return FXT_RECORD_SCHEDULING;
    return ktrace_describe((enum ktrace_kind)kind)->shape == KTRACE_SHAPE_NAME
               ? FXT_RECORD_KERNEL_OBJECT
               : FXT_RECORD_EVENT;
}

static void strip(struct noted_import *import)
{
    uint64_t note = 0;
    for (size_t at = 0, size = 0; at < import->noted.size; at += size) {
        const uint64_t header = load_le64(import->noted.bytes + at);
        const uint64_t type = fxt_get(header, FXT_RECORD_TYPE);
        size = (size_t)fxt_record_words(header) * FXT_WORD;
        if (type == FXT_RECORD_METADATA &&
            fxt_get(header, FXT_METADATA_TYPE) == FXT_METADATA_SOURCE) {
            assert_true(note == 0 && size == FXT_WORD);
            note = header;
            continue;
        }
        bool is_stand_in = false;
        if (note != 0 && type != FXT_RECORD_STRING && type != FXT_RECORD_THREAD) {
            const uint64_t kind = fxt_get(note, FXT_SOURCE_KIND);
            is_stand_in = fxt_get(note, FXT_SOURCE_IS_STAND_IN) != 0;
            assert_int_equal(type, type_that_stands_for(kind));
            assert_true(!is_stand_in || fxt_get(header, FXT_EVENT_TYPE) == FXT_INSTANT);
            import->notes[kind]++;
            import->stand_ins[kind] += is_stand_in;
            note = 0;
        }
        if (!is_stand_in)
            kt_raw(&import->stripped, import->noted.bytes + at, size);
    }
    assert_int_equal(note, 0);
}

static struct noted_import *import_with_notes(const struct capture *capture)
{
    struct noted_import *import = calloc(1, sizeof *import);
    if (import == NULL)
        abort();
    if (setjmp(import->heap.on_failure) != 0)
        abort();
    char error[MAX_MESSAGE];
    options_init(&import->options);
    import->options.wakeups = true;
    head_fill(&import->head, capture->bytes, capture->size);
    fxt_strings_init(&import->strings, &import->heap);
    fxt_output_init(&import->output, &import->heap, collect, &import->noted);
    struct importer *importer =
        importer_new(&import->heap, &import->options, &import->counts, &import->warnings, true);
    assert_int_equal(ktrace_reader_open(&import->reader, &import->head, &import->options,
                                        &import->strings, &import->warnings,
                                        importer_sink(importer), error),
                     KTRACE2FXT_OK);
    importer_start(importer, &import->reader, &import->strings, &import->output);
    ktrace_reader_feed(&import->reader, capture->bytes, capture->size);
    ktrace_reader_finish(&import->reader);
    importer_finish(importer);
    fxt_output_finish(&import->output);
    strip(import);
    return import;
}

static void release(struct noted_import *import)
{
    heap_release(&import->heap);
    kt_free(&import->noted);
    kt_free(&import->stripped);
    free(import);
}

static void assert_same_story(const struct capture *capture)
{
    const unsigned parts = EVERYTHING | THREADS | CATEGORIES | PRIORITIES;
    struct noted_import *import = import_with_notes(capture);
    struct story *fast =
        story_of_bytes(capture->bytes, capture->size, (struct telling){.options = "wakeups"});
    struct story slow = {0};
    if (!check_fxt(import->stripped.bytes, import->stripped.size, CHECK_EVERYTHING, &slow.trace))
        fail_msg("the stripped trace is unsound: %s", slow.trace.problem);
    assert_true(strcmp(story_text(&slow, parts), story_text(fast, parts)) == 0);
    seen_free(&slow.trace);
    free(slow.text);
    story_free(fast);
    release(import);
}

TEST(notes_and_fast_paths_change_nothing_in_real_captures)
{
    for (size_t i = 0; i < LENGTH_OF(CAPTURES); i++) {
        struct capture capture = kt_load(CAPTURES[i]);
        assert_same_story(&capture);
        kt_free(&capture);
    }
}

// Flipped bits leave records that frame well and contradict each other; zeros leave holes.
TEST(notes_and_fast_paths_change_nothing_in_damaged_captures)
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

TEST(each_record_that_a_filter_can_remove_has_one_note)
{
    for (size_t i = 0; i < LENGTH_OF(CAPTURES); i++) {
        struct capture capture = kt_load(CAPTURES[i]);
        struct noted_import *import = import_with_notes(&capture);
        for (size_t kind = 0; kind < KTRACE_KINDS; kind++) {
            const bool is_always_kept =
                kind <= KTRACE_TICKS_PER_MS || kind == KTRACE_GAP ||
                (kind >= KTRACE_SYSCALL_NAME && kind <= KTRACE_VCPU_EXIT_META);
            assert_int_equal(import->notes[kind], is_always_kept ? 0 : import->counts.read[kind]);
        }
        release(import);
        kt_free(&capture);
    }
}

TEST(records_with_no_output_of_their_own_have_stand_ins)
{
    struct capture capture = kt_start();
    kt_switch(&capture, 100, 0, THREAD_IDLE, KT_READY, THREAD_A);
    kt_tiny(&capture, 110, KT_IRQ_ENTER, 0, 14);
    kt_quad(&capture, 120, KT_PAGE_FAULT, THREAD_A, 0, 0x1000, 0x32, 0);
    kt_quad(&capture, 130, KT_PAGE_FAULT_EXIT, THREAD_A, 0, 0x1000, 0x32, 0);
    kt_tiny(&capture, 140, KT_IRQ_EXIT, 0, 14);
    kt_quad(&capture, 150, KT_VCPU_ENTER, THREAD_A, 0, 0, 0, 0);
    kt_quad(&capture, 160, KT_VCPU_EXIT, THREAD_A, KT_EXIT_CPUID, 0, 0, 0);
    struct noted_import *import = import_with_notes(&capture);
    for (size_t kind = 0; kind < KTRACE_KINDS; kind++)
        assert_int_equal(import->stand_ins[kind], kind == KTRACE_IRQ_ENTER ||
                                                      kind == KTRACE_IRQ_EXIT ||
                                                      kind == KTRACE_VCPU_ENTER);
    release(import);
    kt_free(&capture);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(notes_and_fast_paths_change_nothing_in_real_captures),
        cmocka_unit_test(notes_and_fast_paths_change_nothing_in_damaged_captures),
        cmocka_unit_test(each_record_that_a_filter_can_remove_has_one_note),
        cmocka_unit_test(records_with_no_output_of_their_own_have_stand_ins),
        cmocka_unit_test(every_name_of_a_renamed_process_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
