// The sorter, with budgets that need no run, a few, and more than one merge can take.
#include "base/sorter.h"
#include "support/damage.h"

struct item {
    struct sorter_header header;
    uint64_t number;
    uint64_t filler[];
};

static void sort_and_check(size_t budget, bool has_one_size, uint64_t count)
{
    struct heap heap = {0};
    struct scratch scratch = {.heap = &heap};
    struct sorter *sorter = sorter_new(&scratch, has_one_size ? sizeof(struct item) : 0, budget);
    uint64_t seed = budget;
    for (uint64_t i = 0; i < count; i++) {
        // Now and then an item is larger than the budget, and than a run's share of the merge.
        const size_t words = has_one_size ? 0 : i % 5000 == 7 ? 20000 : next_random(&seed) % 9;
        const size_t size = sizeof(struct item) + words * sizeof(uint64_t);
        struct item *item = sorter_add(sorter, size);
        *item = (struct item){
            {i / 50 + next_random(&seed) % (i % 3 == 0 ? 1000 : 3), (uint32_t)size, 0}, i};
        for (size_t word = 0; word < words; word++)
            item->filler[word] = i + word;
    }
    uint64_t taken = 0;
    uint64_t sum = 0;
    uint64_t key = 0;
    uint64_t number = 0;
    for (const struct item *item = sorter_next(sorter); item != NULL; item = sorter_next(sorter)) {
        assert_true(taken++ == 0 || item->header.key > key ||
                    (item->header.key == key && item->number > number));
        key = item->header.key;
        sum += number = item->number;
        for (size_t word = 0; sizeof *item + word * sizeof(uint64_t) < item->header.size; word++)
            assert_true(item->filler[word] == number + word);
    }
    assert_int_equal(taken, count);
    assert_int_equal(sum, count * (count - 1) / 2);
    assert_int_equal(scratch.size > 0, count > 0 && budget < MIB);
    heap_release(&heap);
}

TEST(items_come_back_whole_in_order_and_ties_as_they_came)
{
    const size_t budgets[] = {100, 3000, 100000, 64 * MIB};
    for (size_t i = 0; i < 2 * LENGTH_OF(budgets); i++)
        sort_and_check(budgets[i / 2], i % 2 == 0, 20000);
    sort_and_check(100, true, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_come_back_whole_in_order_and_ties_as_they_came),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
