#include "support/layouts.h"

#include <string.h>

enum {
    IDLE = 0,
    IDLE_KOID = 1030,
    IDLE_ADDRESS = 0x801000,
    A_END = 2000,
    B_END = 2001,
    GROUP_VM = 0x200,
};

const char *layout_name(enum layout layout)
{
    static const char *const names[LAYOUTS] = {
        "magenta-v1", "magenta-v2", "2016-09", "2017-03", "2017-04-03",
        "2017-04-13", "2017-10",    "2017-11", "2018-03", "2018-05",
        "2018-09",    "2019",       "2020",    "2021",    "2022",
    };
    return names[layout];
}

static enum kt_event early_number(enum kt_event event)
{
    static const uint32_t numbers[][2] = {
        {KT_CONTEXT_SWITCH, 0x010}, {KT_THREAD_CREATE, 0x030},  {KT_THREAD_NAME, 0x031},
        {KT_PROC_NAME, 0x041},      {KT_CHANNEL_CREATE, 0x050}, {KT_CHANNEL_WRITE, 0x051},
        {KT_CHANNEL_READ, 0x052},   {KT_WAIT_ONE, 0x070},       {KT_WAIT_ONE_DONE, 0x071},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        if (numbers[i][0] == event)
            return KT_EVENT(event >> 12, numbers[i][1]);
    }
    return event;
}

void layout_quad(struct capture *capture, enum layout layout, uint64_t ticks, enum kt_event event,
                 uint32_t tid, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    const size_t offset = kt_quad(
        capture, ticks, layout < LAYOUT_2016_09 ? early_number(event) : event, tid, a, b, c, d);
    if (layout == LAYOUT_MAGENTA_V1)
        capture->bytes[offset] = 0;
}

size_t kt_wrap(struct capture *capture, enum kt_event event, struct fxt_file *records)
{
    const size_t offset = capture->size;
    for (size_t at = 0; at < records->size;) {
        const size_t words = records->bytes[at] >> 4;
        const uint8_t wrapper[8] = {(uint8_t)(words + 1), (uint8_t)event, (uint8_t)(event >> 8),
                                    (uint8_t)(event >> 16 | 0x80)};
        kt_raw(capture, wrapper, sizeof wrapper);
        kt_raw(capture, records->bytes + at, words * 8);
        capture->records++;
        at += words * 8;
    }
    fx_free(records);
    return offset;
}

// `text` is short.
static void add_name(struct capture *capture, enum layout layout, enum kt_event event, uint32_t id,
                     uint32_t process, const char *text)
{
    struct fxt_file records = {0};
    if (layout == LAYOUT_MAGENTA_V1) {
        layout_quad(capture, layout, 0, event, id, 0, 0, 0, 0);
        memcpy(capture->bytes + capture->size - 24, text, strlen(text) + 1);
    } else if (layout == LAYOUT_MAGENTA_V2) {
        layout_quad(capture, layout, 50, event, 0, id, process, 0, 0);
        memcpy(capture->bytes + capture->size - 8, text, strlen(text) + 1);
    } else if (layout < LAYOUT_2022) {
        kt_name(capture, event, id, process, text);
    } else {
        if (event == KT_PROC_NAME)
            fx_name_process(&records, id, text);
        else
            fx_name_thread(&records, (struct fx_thread){process, id}, text);
        kt_wrap(capture, event, &records);
    }
}

static void add_kernel_names(struct capture *capture, enum layout layout)
{
    kt_name(capture, KT_SYSCALL_NAME, SYS_NANOSLEEP, 0, "nanosleep");
    if (layout >= LAYOUT_2017_04_03)
        kt_name(capture, KT_SYSCALL_NAME, 20, 0, "port_cancel");
    if (layout >= LAYOUT_2017_04_13)
        kt_name(capture, KT_SYSCALL_NAME, 21, 0, "job_set_policy");
    if (layout >= LAYOUT_2019)
        kt_name(capture, KT_SYSCALL_NAME, 22, 0, "pager_supply_pages");
    if (layout >= LAYOUT_2018_03)
        kt_name(capture, layout >= LAYOUT_2018_09 ? KT_VCPU_EXIT_META : KT_VCPU_META, KT_EXIT_CPUID,
                0, "exit:cpuid");
}

static uint32_t state_number(enum layout layout, enum kt_state state)
{
    if (layout >= LAYOUT_2019 || state <= KT_BLOCKED)
        return state;
    if (state == KT_SLEEPING)
        return 4;
    return layout >= LAYOUT_2017_04_03 ? 6 : 5;
}

static struct fx_thread koids_of(uint32_t thread)
{
    if (thread == IDLE)
        return (struct fx_thread){0, IDLE_KOID};
    return (struct fx_thread){thread == THREAD_A ? PROCESS_P : PROCESS_Q, thread};
}

static void add_switch(struct capture *capture, enum layout layout, uint64_t ticks, uint32_t out,
                       enum kt_state state, uint32_t in)
{
    const uint32_t number = state_number(layout, state);
    const uint32_t out_priority = out == IDLE ? 0 : 16;
    const uint32_t in_priority = in == IDLE ? 0 : 16;
    const uint32_t word = layout < LAYOUT_2018_05
                              ? number << 16
                              : number << 8 | out_priority << 16 | in_priority << 24;
    if (layout < LAYOUT_2021) {
        layout_quad(capture, layout, ticks, KT_CONTEXT_SWITCH, out, in, word,
                    IDLE_ADDRESS + out * 0x400, IDLE_ADDRESS + in * 0x400);
    } else if (layout == LAYOUT_2021) {
        kt_quad(capture, ticks, KT_CONTEXT_SWITCH, (uint32_t)koids_of(out).tid,
                (uint32_t)koids_of(in).tid, word, 0, 0);
    } else {
        const uint64_t fxt_state = state == KT_READY ? 0 : state == KT_DEAD ? 5 : 3;
        struct fxt_file record = {0};
        fx_record(&record,
                  8 | fxt_state << 24 | (uint64_t)out_priority << 44 | (uint64_t)in_priority << 52);
        const uint64_t words[] = {ticks, koids_of(out).pid, koids_of(out).tid, koids_of(in).pid,
                                  koids_of(in).tid};
        for (size_t i = 0; i < sizeof words / sizeof words[0]; i++)
            fx_word(&record, words[i]);
        kt_wrap(capture, KT_CONTEXT_SWITCH, &record);
    }
}

// A user's write to a page that is not present.
static void add_fault(struct capture *capture, enum layout layout)
{
    const uint32_t flags = layout >= LAYOUT_2017_10 ? 0x33 : layout >= LAYOUT_2017_03 ? 0x1b : 0xb;
    const uint32_t group = layout >= LAYOUT_2020 ? GROUP_VM : KT_IRQ;
    kt_quad(capture, 130, KT_EVENT(group, 0x034), THREAD_A, 1, 0x2000, flags, 0);
    if (layout >= LAYOUT_2017_11)
        kt_quad(capture, 140, KT_EVENT(group, 0x035), THREAD_A, 1, 0x2000, flags, 0);
}

struct capture layout_story(enum layout layout)
{
    struct capture capture = {0};
    layout_quad(&capture, layout, 0, KT_VERSION, 0, layout == LAYOUT_MAGENTA_V1 ? 0x10000 : 0x20000,
                0, 0, 0);
    layout_quad(&capture, layout, 0, KT_TICKS_PER_MS, 0, 1000000, 0, 0, 0);
    if (layout >= LAYOUT_2016_09 && layout < LAYOUT_2022)
        add_kernel_names(&capture, layout);
    if (layout >= LAYOUT_2021)
        add_name(&capture, layout, KT_THREAD_NAME, IDLE_KOID, 0, "idle 0");
    else if (layout > LAYOUT_MAGENTA_V1)
        add_name(&capture, layout, KT_KTHREAD_NAME, IDLE_ADDRESS, 0, "idle 0");
    add_name(&capture, layout, KT_PROC_NAME, PROCESS_P, 0, "p");
    add_name(&capture, layout, KT_PROC_NAME, PROCESS_Q, 0, "q");
    layout_quad(&capture, layout, 90, KT_THREAD_CREATE, 0, THREAD_A, PROCESS_P, 0, 0);
    add_name(&capture, layout, KT_THREAD_NAME, THREAD_A, PROCESS_P, "a");
    layout_quad(&capture, layout, 91, KT_THREAD_CREATE, 0, THREAD_B, PROCESS_Q, 0, 0);
    add_name(&capture, layout, KT_THREAD_NAME, THREAD_B, PROCESS_Q, "b");

    add_switch(&capture, layout, 100, IDLE, KT_READY, THREAD_A);
    layout_quad(&capture, layout, 110, KT_CHANNEL_CREATE, THREAD_A, A_END, B_END, 0, 0);
    layout_quad(&capture, layout, 120, KT_CHANNEL_WRITE, THREAD_A, A_END, 8, 0, 0);
    if (layout >= LAYOUT_2016_09)
        add_fault(&capture, layout);
    add_switch(&capture, layout, 200, THREAD_A, KT_SLEEPING, THREAD_B);
    layout_quad(&capture, layout, 220, KT_CHANNEL_READ, THREAD_B, B_END, 8, 0, 0);
    add_switch(&capture, layout, 300, THREAD_B, KT_DEAD, IDLE);
    add_switch(&capture, layout, 400, IDLE, KT_READY, THREAD_A);
    add_switch(&capture, layout, 500, THREAD_A, KT_BLOCKED, IDLE);
    return capture;
}

struct capture layout_story_goes_on(enum layout layout)
{
    struct capture capture = layout_story(layout);
    add_switch(&capture, layout, 550, IDLE, KT_READY, THREAD_A);
    return capture;
}
