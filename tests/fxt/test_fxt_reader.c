// The FXT reader: framing, the providers' tables, and records that cannot be decoded. What each
// kind of record decodes to is in tests/golden/every-record.txt.
#include "base/bytes.h"
#include "fxt/reader.h"
#include "support/fxt_builder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

// What a reader saw. Texts are copied, since they do not outlive the callback.
struct reading {
    uint64_t records;
    uint64_t unknown_records;
    enum fxt_ending ending;
    uint64_t ending_offset;
    uint64_t digest;
    size_t table_bytes;
    uint64_t last_offset;
    struct fxt_record last;
    char last_label[64];
    struct fxt_decoded_arg last_arg;
};

static void remember(void *context, const struct fxt_record *record)
{
    struct reading *reading = context;
    const uint64_t offset = record->offset;
    if (record->kind == FXT_KIND_PAYLOAD)
        return;
    reading->unknown_records += record->kind == FXT_KIND_UNKNOWN;
    reading->digest = reading->digest * 31 + offset + record->ticks + record->problem;
    reading->last_offset = offset;
    reading->last = *record;
    if (record->arg_count > 0)
        reading->last_arg = record->args[record->arg_count - 1];
    snprintf(reading->last_label, sizeof reading->last_label, "%.*s/%.*s",
             (int)record->category.length, record->category.bytes, (int)record->name.length,
             record->name.bytes);
}

static struct reading read_in_pieces(const struct fxt_file *file, size_t piece)
{
    struct heap heap = {0};
    struct fxt_reader reader;
    struct reading reading = {0};
    fxt_reader_init(&reader, &heap, (struct fxt_sink){remember, NULL, &reading});
    for (size_t at = 0; at < file->size; at += min_size(piece, file->size - at))
        fxt_reader_feed(&reader, file->bytes + at, min_size(piece, file->size - at));
    fxt_reader_end(&reader);
    reading.records = reader.records;

    reading.ending = reader.ending;
    reading.ending_offset = reader.ending_offset;
    reading.table_bytes = reader.decoder.tables.bytes_used;
    heap_release(&heap);
    return reading;
}

static struct reading read_all(const struct fxt_file *file)
{
    return read_in_pieces(file, SIZE_MAX);
}

static void add_indexed_begin(struct fxt_file *file, uint64_t thread, uint64_t name)
{
    fx_record(file, 4 | FX_BEGIN << 16 | thread << 24 | name << 48);
    fx_word(file, 10);
    if (thread == 0) {
        fx_word(file, 1);
        fx_word(file, 2);
    }
}

static void add_attachment(struct fxt_file *file, uint64_t claimed_bytes, size_t payload_words)
{
    fx_record(file, 15 | UINT64_C(1) << 40);
    fx_word(file, fx_inline_ref("core") << 16);
    fx_text(file, "core");
    fx_word(file, claimed_bytes);
    for (size_t i = 0; i < payload_words; i++)
        fx_word(file, 0);
}

static void reads_the_example_of_the_manual(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    FX_RAW(&file, 0x0016547846040010, 0x0010000000110020, 0x6b, 0x21, 0x3b9aca00,
           0x0000000200010022, 0x6f69, 0x0000000000010033, 0x44c, 0x44d, 0x8004000101140064, 0xa,
           0x64616572, 0x0000000780010022, 0x6e, 0x19);
    const struct reading reading = read_all(&file);
    assert_int_equal(reading.records, 6);
    assert_int_equal(reading.ending, FXT_ENDING_WHOLE);
    assert_int_equal(reading.last_offset, 80);
    assert_int_equal(reading.last.problem, FXT_PROBLEM_NONE);
    assert_int_equal(reading.last.type, FXT_COMPLETE);
    assert_string_equal(reading.last_label, "io/read");
    assert_int_equal(reading.last.thread.pid, 1100);
    assert_int_equal(reading.last.thread.tid, 1101);
    assert_int_equal(reading.last.ticks, 10);
    assert_int_equal(reading.last.extra, 25);
    assert_int_equal(reading.last_arg.type, FXT_ARG_UINT32);
    assert_int_equal(reading.last_arg.value, 7);
    fx_free(&file);
}

static void keeps_each_providers_strings_and_rate(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    fx_provider(&file, 1, "one");
    fx_rate(&file, 1000);
    fx_string(&file, 5, "old");
    fx_string(&file, 5, "first");
    fx_provider(&file, 2, "two");
    fx_string(&file, 5, "second");
    add_indexed_begin(&file, 0, 5);
    assert_string_equal(read_all(&file).last_label, "/second");
    assert_int_equal(read_all(&file).last.ticks_per_second, 1000000000);

    fx_record(&file, 2 << 16 | 1 << 20); // back to provider 1
    add_indexed_begin(&file, 0, 5);
    assert_string_equal(read_all(&file).last_label, "/first");
    assert_int_equal(read_all(&file).last.ticks_per_second, 1000);

    fx_provider(&file, 1, "one again");
    add_indexed_begin(&file, 0, 5);
    assert_int_equal(read_all(&file).last.problem, FXT_PROBLEM_UNDEFINED_STRING);
    assert_int_equal(read_all(&file).last.ticks_per_second, 1000000000);
    fx_free(&file);
}

static void names_what_is_wrong_with_a_record(void **state)
{
    (void)state;
    static const struct {
        enum fxt_problem problem;
        uint64_t words[5];
    } cases[] = {
        {FXT_PROBLEM_UNDEFINED_THREAD, {0x0000000009020024, 10}},
        {FXT_PROBLEM_UNDEFINED_STRING, {0x7fff000000020044, 10, 1, 2}},
        {FXT_PROBLEM_UNDEFINED_PROVIDER, {0x0000000000720010}},
        {FXT_PROBLEM_BAD_MAGIC, {0x0016547847040010}},
        {FXT_PROBLEM_ZERO_INDEX, {0x0000000100000022, 'x'}},
        {FXT_PROBLEM_ZERO_INDEX, {0x0000000000000033, 1, 2}},
        {FXT_PROBLEM_ZERO_RATE, {0x21, 0}},
        {FXT_PROBLEM_BAD_ARGUMENT, {0x0000000000120054, 10, 1, 2, 0x02}}, // of no words
        {FXT_PROBLEM_BAD_ARGUMENT, {0x0000000000120054, 10, 1, 2, 0x24}}, // past the record
        {FXT_PROBLEM_TOO_SHORT, {0x0000000000120054, 10, 1, 2, 0x14}},    // a uint64 of one word
        {FXT_PROBLEM_TOO_SHORT, {0x0000000000040044, 10, 1, 2}},          // no end time
        {FXT_PROBLEM_TOO_SHORT, {0x0000000900010022, 'x'}},               // 9 bytes in one word
        {FXT_PROBLEM_NONE, {0x0000000000000044, 10, 1, 2}},               // an instant, no scope
        {FXT_PROBLEM_NONE, {0x0000000000020054, 10, 1, 2, 99}},           // a spare word
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fxt_file file = {0};
        fx_raw(&file, cases[i].words, (size_t)(cases[i].words[0] >> 4 & 0xfff));
        assert_int_equal(read_all(&file).last.problem, cases[i].problem);
        fx_rate(&file, 7);
        assert_int_equal(read_all(&file).last.ticks_per_second, 7);
        fx_free(&file);
    }
}

static void steps_over_unknown_records_and_arguments(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    FX_RAW(&file, 0x3c, 0, 0);            // record type 12
    FX_RAW(&file, 0x00090010);            // metadata type 9
    FX_RAW(&file, 0x000b0024, 0);         // event type 11
    FX_RAW(&file, 0x3000000000000028, 0); // scheduling type 3
    FX_RAW(&file, 0x000000100000002f, 0); // large type 1
    fx_event(&file, FX_COUNTER, 10, FX_A, "c/n", 77);
    fx_arg(&file, (enum fx_arg_type)13, "later", 1);
    fx_arg(&file, FX_INT32, "minus_two", 0xfffffffe);
    const struct reading reading = read_all(&file);
    assert_int_equal(reading.records, 6);
    assert_int_equal(reading.unknown_records, 5);
    assert_int_equal(reading.last.arg_count, 2);
    assert_int_equal(reading.last_arg.value, UINT64_MAX - 1);
    assert_int_equal(reading.last.extra, 77);
    fx_free(&file);
}

static void reports_a_cut_at_every_byte_of_the_last_record(void **state)
{
    (void)state;
    struct fxt_file file = fx_story();
    const size_t last = fx_event(&file, FX_INSTANT, 10, FX_A, "c/n", 0);
    const uint64_t records = read_all(&file).records;
    while (--file.size > last) {
        const struct reading reading = read_all(&file);
        assert_int_equal(reading.ending, FXT_ENDING_CUT);
        assert_int_equal(reading.ending_offset, last);
        assert_int_equal(reading.records, records - 1);
    }
    assert_int_equal(read_all(&file).ending, FXT_ENDING_WHOLE);
    fx_free(&file);
}

static void stops_at_a_record_of_no_words(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    fx_rate(&file, 1);
    FX_RAW(&file, 0);
    fx_rate(&file, 2);
    const struct reading reading = read_all(&file);
    assert_int_equal(reading.ending, FXT_ENDING_ZERO_SIZE);
    assert_int_equal(reading.ending_offset, 16);
    assert_int_equal(reading.records, 1);
    fx_free(&file);
}

static void passes_a_huge_payload_in_pieces_of_any_size(void **state)
{
    (void)state;
    const size_t payload_words = 400000;
    struct fxt_file file = fx_story();
    const size_t huge = file.size;
    add_attachment(&file, payload_words * 8, payload_words);
    struct reading whole = read_all(&file);
    assert_string_equal(whole.last_label, "/core");
    assert_int_equal(whole.last.problem, FXT_PROBLEM_NONE);
    assert_int_equal(whole.last.extra, 3200000);

    file.size -= 8;
    assert_int_equal(read_all(&file).ending, FXT_ENDING_CUT_LARGE);
    assert_int_equal(read_all(&file).ending_offset, huge);
    file.size += 8;

    for (uint64_t ticks = 0; ticks < 30000; ticks++)
        fx_event(&file, FX_INSTANT, ticks, FX_A, "c/n", 0);
    add_attachment(&file, 17, 2);
    whole = read_all(&file);
    assert_int_equal(whole.records, 8 + 1 + 30000 + 1);
    assert_int_equal(whole.last.problem, FXT_PROBLEM_TOO_SHORT);
    const size_t pieces[] = {7, 4096, 1500001};
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        assert_int_equal(read_in_pieces(&file, pieces[i]).digest, whole.digest);
    fx_free(&file);
}

static void bounds_the_tables_of_many_providers(void **state)
{
    (void)state;
    struct fxt_file file = {0};
    for (uint32_t id = 1; id <= 30000; id++) {
        fx_provider(&file, id, "p");
        fx_string(&file, 0x7fff, "last index");
        if (id == 1000)
            assert_true(read_all(&file).table_bytes < 6000000);
    }
    const struct reading reading = read_all(&file);
    assert_int_equal(reading.records, 60000);
    assert_true(reading.table_bytes <= FXT_TABLES_MAX_BYTES);
    fx_provider(&file, 30001, "p");
    assert_int_equal(read_all(&file).last.problem, FXT_PROBLEM_TABLES_FULL);
    fx_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_example_of_the_manual),
        cmocka_unit_test(keeps_each_providers_strings_and_rate),
        cmocka_unit_test(names_what_is_wrong_with_a_record),
        cmocka_unit_test(steps_over_unknown_records_and_arguments),
        cmocka_unit_test(reports_a_cut_at_every_byte_of_the_last_record),
        cmocka_unit_test(stops_at_a_record_of_no_words),
        cmocka_unit_test(passes_a_huge_payload_in_pieces_of_any_size),
        cmocka_unit_test(bounds_the_tables_of_many_providers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
