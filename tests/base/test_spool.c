// The spool, and the exact percentiles that are kept in it.
#include "base/durations.h"
#include "support/damage.h"

#include <stdlib.h>

enum {
    SPOOLED_BYTES = 300000
};

struct expectation {
    const uint8_t *next;
};

static void compare_piece(void *context, const uint8_t *bytes, size_t size)
{
    struct expectation *expectation = context;
    assert_memory_equal(bytes, expectation->next, size);
    expectation->next += size;
}

TEST(any_part_of_a_spool_comes_back_as_it_went_in)
{
    static uint8_t bytes[SPOOLED_BYTES];
    uint64_t seed = 1;
    fill_with_noise(bytes, sizeof bytes, &seed);
    struct heap heap = {0};
    struct scratch scratch = {.heap = &heap};
    struct spool spool = {.scratch = &scratch};
    for (size_t at = 0, size = 0; at < sizeof bytes; at += size) {
        size = min_size(next_random(&seed) % 100, sizeof bytes - at);
        spool_add(&spool, bytes + at, size);
        // Another user of the scratch space comes between the blocks.
        scratch_append(&scratch, "other", 5);
    }
    struct spool_cursor cursor = {.spool = &spool};
    for (unsigned round = 0; round < 500; round++) {
        const size_t offset = next_random(&seed) % sizeof bytes;
        const size_t size = next_random(&seed) % (round % 2 == 0 ? 64 : 100000);
        struct expectation expectation = {bytes + offset};
        spool_read_part(&cursor, offset, size, compare_piece, &expectation);
        assert_ptr_equal(expectation.next, bytes + min_size(offset + size, sizeof bytes));
    }
    struct expectation expectation = {bytes};
    spool_read(&spool, compare_piece, &expectation);
    assert_ptr_equal(expectation.next, bytes + sizeof bytes);
    heap_release(&heap);
}

static int by_value(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

TEST(a_percentile_is_that_of_the_sorted_durations)
{
    static uint64_t sorted[30000];
    const size_t counts[] = {1, 2, 99, 100, 101, LENGTH_OF(sorted)};
    uint64_t seed = 2;
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        struct heap heap = {0};
        struct scratch scratch = {.heap = &heap};
        struct durations set = {0};
        for (size_t j = 0; j < counts[i]; j++) {
            // Of every magnitude, with zeros and ties among them.
            const uint64_t high = next_random(&seed);
            const uint64_t wide = high << 32 | next_random(&seed);
            durations_add(&set, &scratch, sorted[j] = wide >> next_random(&seed) % 64);
        }
        qsort(sorted, counts[i], sizeof sorted[0], by_value);
        for (size_t percent = 1; percent <= 100; percent++)
            assert_int_equal(durations_percentile(&set, percent),
                             sorted[(counts[i] * percent + 99) / 100 - 1]);
        heap_release(&heap);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_part_of_a_spool_comes_back_as_it_went_in),
        cmocka_unit_test(a_percentile_is_that_of_the_sorted_durations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
