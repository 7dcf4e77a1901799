// The decoder's two shortcuts change nothing: a shape that it has seen, and times with no
// division.
#include "fxt/decoder.h"
#include "support/damage.h"
#include "support/fxt_builder.h"

static uint64_t random_word(uint64_t *seed)
{
    const uint64_t high = next_random(seed);
    return high << 33 ^ next_random(seed);
}

TEST(a_time_is_the_one_that_perfetto_computes)
{
    const uint64_t rates[] = {1000,       19200000,   24000000,   62500000,  999999999,
                              1000000000, 1000000001, 2419200000, 4294967297};
    struct viewer_clock clock = {0};
    uint64_t seed = 3;
    for (unsigned round = 0; round < 200000; round++) {
        const uint64_t rate = round % 4 == 0 ? 1000 + random_word(&seed) % 10000000000
                                             : rates[round / 100 % LENGTH_OF(rates)];
        const uint64_t any = random_word(&seed) >> (23 + next_random(&seed) % 41);
        // A whole number of seconds, or a tick less, is where an estimate would be off.
        const uint64_t ticks = round % 3 == 0 ? any / rate * rate + rate - round % 2 : any;
        const uint64_t expected = (ticks >> 32) * ((NS_PER_SECOND << 32) / rate) +
                                  (ticks & UINT32_MAX) * NS_PER_SECOND / rate;
        assert_int_equal(viewer_ns(&clock, ticks, rate), expected);
    }
}

// Mostly a number with an indexed name, as a shape can hold.
static void add_random_arg(struct fxt_file *file, uint64_t *seed)
{
    static const enum fx_arg_type types[] = {FX_INT32, FX_UINT32, FX_BOOL,
                                             FX_KOID,  FX_STRING, FX_NULL};
    const enum fx_arg_type type =
        types[next_random(seed) % 4 == 0 ? next_random(seed) % LENGTH_OF(types) : 0];
    const uint64_t name = next_random(seed) % 16 == 0 ? 2 : 1;
    const uint64_t value = type == FX_STRING ? 1 + next_random(seed) % 2 : random_word(seed);
    fx_word(file, type | (type == FX_KOID ? 2U : 1U) << 4 | name << 16 | value << 32);
    if (type == FX_KOID)
        fx_word(file, random_word(seed));
}

// Few headers, so that they repeat, with every record in between that changes what one means.
static void add_random_record(struct fxt_file *file, uint64_t *seed)
{
    static const char *const texts[] = {"a", "b", "c", "d"};
    const uint64_t index = 1 + next_random(seed) % 2;
    const uint64_t choice = next_random(seed) % 100;
    if (choice < 3) {
        fx_record(file, 2 | index << 16 | UINT64_C(1) << 32);
        fx_text(file, texts[next_random(seed) % LENGTH_OF(texts)]);
    } else if (choice < 6) {
        fx_record(file, 3 | index << 16);
        fx_word(file, next_random(seed));
        fx_word(file, next_random(seed));
    } else if (choice == 6) {
        fx_record(file, 1);
        fx_word(file, 1000 + next_random(seed));
    } else if (choice == 7) {
        // A provider's info, or more often its section.
        fx_record(file, (next_random(seed) % 4 == 0 ? 1U : 2U) << 16 | index << 20);
    } else if (choice < 30) {
        // A switch or a wakeup, on CPUs that differ where an event has its thread.
        const uint64_t args = next_random(seed) % 3;
        fx_record(file,
                  8 | args << 16 | (uint64_t)(next_random(seed) % 2 * 16) << 20 | index << 60);
        for (uint64_t words = index == 1 ? 3 : 2; words > 0; words--)
            fx_word(file, next_random(seed));
        for (uint64_t i = 0; i < args; i++)
            add_random_arg(file, seed);
    } else {
        const uint64_t type =
            next_random(seed) % 3 * FX_BEGIN; // or an instant, or a complete event
        const uint64_t args = next_random(seed) % 2;
        const uint64_t thread = next_random(seed) % 3;
        fx_record(file,
                  4 | type << 16 | args << 20 | thread << 24 | UINT64_C(1) << 32 | index << 48);
        fx_word(file, next_random(seed) % 8 == 0 ? random_word(seed) : next_random(seed));
        // Some are too short, and some too long.
        for (uint64_t words = (thread == 0) != (choice < 36) ? 2 : 0; words > 0; words--)
            fx_word(file, next_random(seed));
        if (args > 0)
            add_random_arg(file, seed);
        if (type == FX_COMPLETE || (type == FX_INSTANT && choice % 2 == 0))
            fx_word(file, next_random(seed));
    }
}

static void assert_same(const struct fxt_record *a, const struct fxt_record *b)
{
    assert_true(a->kind == b->kind && a->problem == b->problem && a->type == b->type);
    assert_true(a->header == b->header && a->size == b->size && a->provider == b->provider);
    assert_true(a->ticks == b->ticks && a->extra == b->extra);
    assert_true(a->ticks_per_second == b->ticks_per_second);
    assert_true(a->ns == b->ns && a->end_ns == b->end_ns);
    assert_true(a->thread.pid == b->thread.pid && a->thread.tid == b->thread.tid);
    assert_true(a->incoming.tid == b->incoming.tid && a->cpu == b->cpu && a->state == b->state);
    assert_true(fxt_texts_are_same(a->category, b->category));
    assert_true(fxt_texts_are_same(a->name, b->name));
    assert_int_equal(a->arg_count, b->arg_count);
    for (size_t i = 0; i < a->arg_count; i++)
        assert_true(a->args[i].type == b->args[i].type && a->args[i].value == b->args[i].value &&
                    fxt_texts_are_same(a->args[i].text, b->args[i].text) &&
                    fxt_texts_are_same(a->args[i].name, b->args[i].name));
}

TEST(a_known_shape_decodes_as_a_new_one)
{
    static struct fxt_decoder remembering;
    static struct fxt_decoder forgetting;
    struct heap heap = {0};
    struct fxt_file file = {0};
    fxt_decoder_init(&remembering, &heap);
    fxt_decoder_init(&forgetting, &heap);
    uint64_t seed = 4;
    size_t known = 0;
    for (unsigned round = 0; round < 200000; round++) {
        const size_t at = file.size;
        add_random_record(&file, &seed);
        const struct fxt_record *record = fxt_decode(&remembering, file.bytes + at, file.size - at);
        forgetting.definitions++;
        assert_same(record, fxt_decode(&forgetting, file.bytes + at, file.size - at));
        known += record != &remembering.record;
    }
    assert_true(known > 5000);
    fx_free(&file);
    heap_release(&heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_is_the_one_that_perfetto_computes),
        cmocka_unit_test(a_known_shape_decodes_as_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
