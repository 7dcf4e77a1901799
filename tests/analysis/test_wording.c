// The tables of words, which no compiler checks for a missing row.
#include "analysis/why/wording.h"
#include "support/story.h"

#include <stdio.h>

TEST(each_kind_of_bottleneck_has_a_name_that_the_manual_explains)
{
    struct capture page = kt_load("../docs/inspecting.md");
    kt_raw(&page, "", 1);
    for (unsigned kind = 0; kind < BOTTLENECK_KINDS; kind++) {
        const char *name = wording_kind((enum bottleneck_kind)kind);
        assert_non_null(name);
        char quoted[64];
        snprintf(quoted, sizeof quoted, "`%s`", name);
        assert_non_null(strstr(strstr((const char *)page.bytes, "### Bottlenecks"), quoted));
    }
    kt_free(&page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_bottleneck_has_a_name_that_the_manual_explains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
