// Reads FXT as a viewer would, and finds the first thing that Fuchsia's reader or Perfetto would
// get wrong. It shares nothing with src/, and needs no test framework, so a fuzzer can link it.
#ifndef SUPPORT_FXT_CHECK_H
#define SUPPORT_FXT_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum check_level {
    CHECK_FRAMING,    // the magic, and whole records that fill the file
    CHECK_RECORDS,    // and all that Fuchsia's reader reports, and UTF-8
    CHECK_EVERYTHING, // and names, nesting, flows and the chains of switches
};

enum seen_type {
    SEEN_INSTANT = 0,
    SEEN_COUNTER = 1,
    SEEN_BEGIN = 2,
    SEEN_END = 3,
    SEEN_COMPLETE = 4,
    SEEN_FLOW_BEGIN = 8,
    SEEN_FLOW_END = 10,
};

// Points into the file.
struct seen_text {
    const char *bytes;
    int length;
};

struct seen_task {
    uint64_t koid;
    uint64_t pid; // a process has its own
    struct seen_text name;
    bool is_process;
    bool is_running;
};

struct seen_arg {
    unsigned type;
    struct seen_text name;
    struct seen_text text;
    uint64_t value;
};

struct seen_event {
    unsigned type;
    size_t offset;
    uint64_t pid;
    uint64_t tid;
    uint64_t ticks;
    uint64_t end;   // of a slice or an instant
    uint64_t extra; // the word after the arguments
    struct seen_text category;
    struct seen_text name;
    size_t first_arg;
    size_t arg_count;
    size_t depth;
    const struct seen_event *partner; // a begin's end, or a flow event's anchor
};

// Idle has none.
struct seen_run {
    uint64_t tid;
    uint64_t start;
    uint64_t end;
    uint8_t cpu;
    uint8_t priority;
    uint8_t end_state;
};

struct seen_wakeup {
    uint64_t tid;
    uint64_t ticks;
    uint64_t waker; // 0 if it names none
};

struct seen_arrow {
    const struct seen_event *from;
    const struct seen_event *to;
};

#define SEEN_LIST(type)                                                                            \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                         \
        size_t count;                                                                              \
    }

// Runs, wakeups, arrows and what events say of their ends need CHECK_EVERYTHING, which also sorts
// the events by thread, then time.
struct seen_trace {
    char problem[200]; // "" if there is none; else the rest is incomplete
    uint64_t records;
    uint64_t ticks_per_second;
    uint64_t provider_id;
    uint64_t buffer_full_events;
    SEEN_LIST(struct seen_task) tasks;
    SEEN_LIST(struct seen_event) events;
    SEEN_LIST(struct seen_arg) args;
    SEEN_LIST(struct seen_run) runs;
    SEEN_LIST(struct seen_wakeup) wakeups;
    SEEN_LIST(struct seen_arrow) arrows;
    SEEN_LIST(size_t) task_slots; // a hash table of indexes plus 1
};

// Returns whether the file is sound. Either way, release `trace` with seen_free(); it needs `bytes`
// for as long as it lives. Wakeup records pass, though Fuchsia's reader of 2019 rejects them.
bool check_fxt(const uint8_t *bytes, size_t size, enum check_level level, struct seen_trace *trace);
void seen_free(struct seen_trace *trace);

// NULL if it was never named.
struct seen_task *seen_task(const struct seen_trace *trace, uint64_t koid, bool is_process);

bool seen_text_is(struct seen_text text, const char *expected);
bool seen_has_arg(const struct seen_trace *trace, const struct seen_event *event, const char *name);

#endif
