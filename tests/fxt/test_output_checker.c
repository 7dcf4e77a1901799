// The checker that judges every conversion in these tests must itself see each kind of fault.
#include "support/fxt_builder.h"
#include "support/story.h"

#include <string.h>

static void expect(struct fxt_file *file, const char *problem)
{
    struct seen_trace trace;
    const bool is_sound = check_fxt(file->bytes, file->size, CHECK_EVERYTHING, &trace);
    if (is_sound != (problem == NULL) || (problem != NULL && !strstr(trace.problem, problem)))
        fail_msg("expected '%s', got '%s'", problem != NULL ? problem : "", trace.problem);
    seen_free(&trace);
    fx_free(file);
}

TEST(faults_in_records)
{
    static const struct {
        uint64_t words[3];
        size_t count;
        const char *problem;
    } cases[] = {
        {{0}, 1, "empty or cut"},
        {{0x21}, 1, "empty or cut"},
        {{0x11}, 1, "too short"},
        {{0x21, 0}, 2, "rate is 0"},
        {{0x12}, 1, "string index 0"},
        {{0x0000000100010022, 0xff}, 2, "UTF-8"},
        {{0x0000000200010022, 0x80c0}, 2, "UTF-8"},
        {{0x0000000100010022, 0x4141}, 2, "padding"},
        {{0x33, 1, 2}, 3, "thread index 0"},
        {{0x07000034, 1, 0}, 3, "thread index is not set"},
        {{0x1b}, 1, "type"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct fxt_file file = fx_story();
        fx_raw(&file, cases[i].words, cases[i].count);
        expect(&file, cases[i].problem);
    }
}

TEST(faults_in_slices_and_flows)
{
    static const struct {
        struct {
            enum fx_event_type type;
            uint64_t ticks;
            uint64_t extra;
        } events[4];
        const char *problem;
    } cases[] = {
        {{{FX_BEGIN, 10, 0}, {FX_FLOW_BEGIN, 10, 1}, {FX_END, 20, 0}, {FX_FLOW_END, 10, 1}}, NULL},
        {{{FX_BEGIN, 10, 0}}, "no end"},
        {{{FX_BEGIN, 20, 0}, {FX_END, 10, 0}}, "no begin"},
        {{{FX_COMPLETE, 20, 10}}, "negative"},
        {{{FX_COMPLETE, 10, 30}, {FX_COMPLETE, 20, 40}}, "outlasts"},
        {{{FX_INSTANT, 10, 0}, {FX_FLOW_BEGIN, 10, 1}}, "one end"},
        {{{FX_INSTANT, 10, 0}, {FX_FLOW_END, 10, 1}}, "one begin"},
        {{{FX_INSTANT, 10, 0}, {FX_FLOW_BEGIN, 10, 1}, {FX_FLOW_END, 20, 1}}, "no anchor"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct fxt_file file = fx_story();
        for (size_t at = 0; at < 4 && cases[i].events[at].ticks != 0; at++)
            fx_event(&file, cases[i].events[at].type, cases[i].events[at].ticks, FX_A, "c/n",
                     cases[i].events[at].extra);
        expect(&file, cases[i].problem);
    }
}

TEST(faults_in_names)
{
    struct fxt_file file = fx_story();
    fx_event(&file, FX_INSTANT, 10, (struct fx_thread){100, 999}, "c/n", 0);
    expect(&file, "before it is named");
    file = fx_story();
    fx_event(&file, FX_INSTANT, 10, (struct fx_thread){200, 101}, "c/n", 0);
    expect(&file, "two processes");
}

// The builder gives priority 0 only to tid 0, which no conversion may use.
static void add_switch(struct fxt_file *file, uint64_t ticks, uint8_t cpu, struct fx_thread out,
                       struct fx_thread in)
{
    const size_t offset = fx_switch(file, ticks, cpu, out, in, FX_BLOCKED);
    file->bytes[offset + 6] = out.pid != 0;
    file->bytes[offset + 7] = in.pid != 0;
}

TEST(faults_in_switches)
{
    const struct fx_thread idle = {0, 1};
    const struct {
        uint64_t ticks;
        uint8_t cpu;
        struct fx_thread out;
        struct fx_thread in;
        const char *problem;
    } cases[] = {
        {20, 0, FX_A, idle, NULL},
        {5, 0, FX_A, idle, "time order"},
        {20, 0, FX_B, idle, "was not on its CPU"},
        {20, 1, idle, FX_A, "two CPUs"},
        {20, 0, FX_A, FX_B, "never ends"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct fxt_file file = fx_story();
        fx_name_process(&file, 0, "kernel");
        fx_name_thread(&file, idle, "idle");
        add_switch(&file, 10, 0, idle, FX_A);
        add_switch(&file, cases[i].ticks, cases[i].cpu, cases[i].out, cases[i].in);
        expect(&file, cases[i].problem);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_in_records),
        cmocka_unit_test(faults_in_slices_and_flows),
        cmocka_unit_test(faults_in_names),
        cmocka_unit_test(faults_in_switches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
