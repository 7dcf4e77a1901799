// Converts a capture through the public API, checks the output, and tells it as lines of text in
// time order, so that a test is a few records in and the lines expected out. Times are ticks.
//
//   100..200 cpu 0 runs a, then blocked
//   110..190 a: nanosleep unfinished=true      a slice, with its begin's and its end's arguments
//   120 a: write channel=2000 num_bytes=8      an instant
//   120 a write -> 150 b read                  an arrow, and "inferred" if its end says so
//   130 cpu-0: counter load 3 arg0=7           a counter's sample: its name and id
//   140 wakeup of b
#ifndef SUPPORT_STORY_H
#define SUPPORT_STORY_H

#include "ktrace2fxt.h"
#include "support/fxt_check.h"
#include "support/ktrace_builder.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

// A test that takes no state.
#define TEST(name) static void name(void **state __attribute__((unused)))

struct story {
    struct ktrace2fxt *converter;
    enum ktrace2fxt_status status; // the first that was not OK
    struct capture output;
    char *report; // JSON; NULL unless the status is OK
    struct seen_trace trace;
    char *text; // the last result of story_text()
};

struct story_setup {
    const char *options; // NULL, or words such as "wakeups from=20ns process=p"
    size_t piece_size;   // 0 for all at once
    bool may_fail;       // else any status but OK fails the test
    bool is_copied_fxt;  // only its framing is checked
};

// Fails the test if the output is unsound, or the report's figures disagree with each other or
// with the output.
struct story *story_of_bytes(const uint8_t *bytes, size_t size, struct story_setup setup);

// The usual way. It frees the capture.
struct story *story_of(struct capture *capture, const char *options);

void story_free(struct story *story);

enum story_part {
    RUNS = 1 << 0,
    SLICES = 1 << 1,
    INSTANTS = 1 << 2, // and counters
    ARROWS = 1 << 3,
    WAKEUPS = 1 << 4,
    THREADS = 1 << 5, // first, "thread a in p" for each that has a run or an event
    // These three add to the lines of other parts.
    ARGS = 1 << 6,
    CATEGORIES = 1 << 7,
    PRIORITIES = 1 << 8,
    EVENTS = SLICES | INSTANTS | ARGS,
    EVERYTHING = RUNS | EVENTS | ARROWS | WAKEUPS,
};

// Each line ends with a newline. The text lasts until the next call.
const char *story_text(struct story *story, unsigned parts);

// How many lines of these parts hold `words`.
size_t story_count(struct story *story, unsigned parts, const char *words);

// NULL if there is none with that code.
const struct ktrace2fxt_warning *story_warning(const struct story *story, const char *code);

uint64_t story_figure(const struct story *story, enum ktrace2fxt_figure figure);

// A number in the report, by keys that follow each other, such as "events CHANNEL_READ dropped".
// It is 0 if a key is missing.
uint64_t story_reported(const struct story *story, const char *keys);

#define assert_story(story, parts, expected)                                                       \
    compare_story(story_text(story, parts), expected, __FILE__, __LINE__)
void compare_story(const char *actual, const char *expected, const char *file, int line);

// Converts, compares and frees.
#define assert_told(capture, options, parts, expected)                                             \
    compare_told(capture, options, parts, expected, __FILE__, __LINE__)
void compare_told(struct capture *capture, const char *options, unsigned parts,
                  const char *expected, const char *file, int line);

#endif
