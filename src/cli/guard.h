// Decides whether the file that lies at an output's name may be replaced. ISO C cannot ask whether
// two names are one file, so the guard only compares bytes: the file's with each input's as it is
// read, and with the result's as it is made.
#ifndef CLI_GUARD_H
#define CLI_GUARD_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// How far a stream of bytes agrees with the file's start.
struct prefix_match {
    fpos_t position;
    bool has_bytes;
    bool differs;
    bool passed_end; // it differs only in going on past the file's end
};

// One that is all zeros guards nothing, and allows everything.
struct guard {
    FILE *file;
    long size;
    size_t inputs_left;
    const char *needs_force; // what the file holds, if only --force may replace it
    bool is_forced;
    bool may_be_result;
    bool is_input;
    bool is_unreadable;
    int error; // errno, if it is unreadable
    struct prefix_match input;
    struct prefix_match result;
};

enum guard_verdict {
    GUARD_MAY_REPLACE,
    GUARD_EQUALS_RESULT,
    GUARD_UNREADABLE,
    GUARD_IS_INPUT,
    GUARD_NEEDS_FORCE,
    GUARD_IS_BEING_WRITTEN,
};

struct guard_rules {
    size_t input_count;
    bool is_forced;
    bool is_trace;    // else the result is text, which does not replace binary data
    bool may_be_copy; // else a trace bears our mark
};

void guard_open(struct guard *guard, const char *path, struct guard_rules rules);
void guard_see_input(struct guard *guard, const uint8_t *bytes, size_t size);
void guard_end_input(struct guard *guard, bool is_pipe);
void guard_see_result(struct guard *guard, const uint8_t *bytes, size_t size);

// What stands against replacing the file so far, whatever the result; or GUARD_MAY_REPLACE.
enum guard_verdict guard_objection(const struct guard *guard);

// Whether the result may still turn out to equal the file.
static inline bool guard_may_equal_result(const struct guard *guard)
{
    return guard->may_be_result && !guard->result.differs;
}

// For when the inputs and the result have been seen to their ends.
enum guard_verdict guard_verdict(struct guard *guard);
void guard_close(struct guard *guard);

#endif
