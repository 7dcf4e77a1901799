// Each allocation and each write may fail. The failure must be reported, stay final and leak
// nothing, which the sanitizers check. The linker sends allocations through the functions below.
#include "support/damage.h"
#include "support/layouts.h"

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);

// The one that takes this from 1 to 0 fails.
static size_t allocations_left;

static bool counts_down_to_zero(size_t *left)
{
    return *left > 0 && --*left == 0;
}

void *__wrap_malloc(size_t size)
{
    return counts_down_to_zero(&allocations_left) ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return counts_down_to_zero(&allocations_left) ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return counts_down_to_zero(&allocations_left) ? NULL : __real_realloc(memory, size);
}

struct disk {
    size_t writes_left;
    bool has_failed;
};

static bool write_to_disk(void *context, const void *bytes, size_t size)
{
    struct disk *disk = context;
    assert_true(bytes != NULL && size > 0);
    assert_false(disk->has_failed);
    disk->has_failed = counts_down_to_zero(&disk->writes_left);
    return !disk->has_failed;
}

// Goes on after a failure, as a careless caller would.
static enum ktrace2fxt_status convert(const struct capture *capture, const char *process,
                                      struct disk *disk)
{
    struct ktrace2fxt *converter = ktrace2fxt_new(write_to_disk, disk);
    if (converter == NULL)
        return KTRACE2FXT_NO_MEMORY;
    if (process != NULL)
        ktrace2fxt_set(converter, "process", process);
    const enum ktrace2fxt_status fed = ktrace2fxt_feed(converter, capture->bytes, capture->size);
    enum ktrace2fxt_status status = ktrace2fxt_finish(converter);
    assert_true(fed == KTRACE2FXT_OK || fed == status);
    assert_int_equal(ktrace2fxt_error(converter)[0] != '\0', status != KTRACE2FXT_OK);
    if (status == KTRACE2FXT_OK)
        status = ktrace2fxt_write_report(converter, write_to_disk, disk);
    ktrace2fxt_free(converter);
    return status;
}

static void fail_each_allocation(struct capture *capture, const char *process)
{
    for (size_t nth = 1;; nth++) {
        allocations_left = nth;
        const enum ktrace2fxt_status status = convert(capture, process, &(struct disk){0});
        const bool has_failed = allocations_left == 0;
        allocations_left = 0;
        assert_int_equal(status, has_failed ? KTRACE2FXT_NO_MEMORY : KTRACE2FXT_OK);
        if (!has_failed) {
            assert_true(nth > 4);
            break;
        }
    }
    kt_free(capture);
}

TEST(each_allocation_may_fail)
{
    struct capture capture = kt_load("good-tiny.ktrace");
    fail_each_allocation(&capture, NULL);
    capture = layout_story(LAYOUT_2022);
    fail_each_allocation(&capture, "p");

    struct fxt_file buffer = {0};
    FX_RAW(&buffer, 0x0016547846040010);
    fx_rate(&buffer, 1000000000);
    fx_string(&buffer, 1, "name");
    kt_raw(&capture, buffer.bytes, buffer.size);
    fx_free(&buffer);
    fail_each_allocation(&capture, NULL);
}

TEST(each_write_may_fail)
{
    struct capture capture = kt_load("good-full-1mb.ktrace");
    size_t nth = 0;
    for (bool has_failed = true; has_failed;) {
        struct disk disk = {.writes_left = ++nth};
        const enum ktrace2fxt_status status = convert(&capture, NULL, &disk);
        has_failed = disk.has_failed;
        assert_int_equal(status, has_failed ? KTRACE2FXT_WRITE_FAILED : KTRACE2FXT_OK);
    }
    assert_true(nth > 3);
    kt_free(&capture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(each_write_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
