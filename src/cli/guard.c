#include "cli/guard.h"

#include "cli/file.h"
#include "pipeline/sniff.h"

#include <string.h>

static uint8_t block[HEAD_CAPACITY];

static void note_failure(struct guard *guard)
{
    if (!guard->is_unreadable)
        guard->error = errno;
    guard->is_unreadable = true;
}

static size_t read_block(struct guard *guard, size_t size)
{
    const size_t count = fread(block, 1, min_size(size, sizeof block), guard->file);
    if (ferror(guard->file) != 0)
        note_failure(guard);
    return count;
}

// Damage can have wiped out any part of a capture, so all of an unknown file is searched.
static const char *find_irreplaceable(struct guard *guard, size_t head_size, bool is_trace)
{
    const char *what = sniff_irreplaceable(block, head_size);
    if (what == NULL && !is_trace && memchr(block, '\0', head_size) != NULL)
        return "a trace or other binary data";
    if (sniff_has_magic(block, head_size))
        return what;
    for (size_t size = 0; what == NULL && (size = read_block(guard, sizeof block)) > 0;)
        what = sniff_irreplaceable(block, size);
    return what;
}

void guard_open(struct guard *guard, const char *path, struct guard_rules rules)
{
    *guard = (struct guard){.file = fopen(path, "rb"), .inputs_left = rules.input_count};
    if (guard->file == NULL) {
        note_failure(guard);
        return;
    }
    setvbuf(guard->file, NULL, _IONBF, 0);
    const size_t size = read_block(guard, sizeof block);
    guard->is_forced = rules.is_forced;
    guard->may_be_result = rules.is_trace && sniff_has_magic(block, size) &&
                           (rules.may_be_copy || sniff_own_provider(block, size) != 0);
    if (!rules.is_forced)
        guard->needs_force = find_irreplaceable(guard, size, rules.is_trace);
    guard->size = file_size(guard->file);
}

static void extend_match(struct guard *guard, struct prefix_match *match, const uint8_t *bytes,
                         size_t size)
{
    if (guard->file == NULL || match->differs || size == 0)
        return;
    if (match->has_bytes ? fsetpos(guard->file, &match->position) != 0
                         : fseek(guard->file, 0, SEEK_SET) != 0)
        note_failure(guard);
    match->has_bytes = true;
    for (size_t count = 0; size > 0 && !match->differs; bytes += count, size -= count) {
        count = read_block(guard, size);
        match->passed_end = count == 0;
        match->differs = count == 0 || memcmp(block, bytes, count) != 0;
    }
    if (fgetpos(guard->file, &match->position) != 0)
        note_failure(guard);
}

void guard_see_input(struct guard *guard, const uint8_t *bytes, size_t size)
{
    extend_match(guard, &guard->input, bytes, size);
}

void guard_end_input(struct guard *guard, bool is_pipe)
{
    if (guard->file == NULL)
        return;
    // As in "cat a b | ktrace2fxt - a".
    if (is_pipe && guard->input.passed_end && !guard->is_forced && guard->needs_force == NULL)
        guard->needs_force = "the first part of the input";
    guard->is_input |= guard->input.has_bytes && !guard->input.differs;
    guard->input = (struct prefix_match){.differs = false};
    guard->inputs_left--;
}

void guard_see_result(struct guard *guard, const uint8_t *bytes, size_t size)
{
    // Once nothing can stand against it, replacing the file is quicker than comparing it.
    const bool may_be_input = guard->inputs_left > (guard->input.differs ? 1U : 0U);
    guard->result.differs |= !may_be_input && guard_objection(guard) == GUARD_MAY_REPLACE;
    extend_match(guard, &guard->result, bytes, size);
}

enum guard_verdict guard_objection(const struct guard *guard)
{
    if (guard->is_unreadable)
        return GUARD_UNREADABLE;
    if (guard->is_input)
        return GUARD_IS_INPUT;
    return guard->needs_force != NULL ? GUARD_NEEDS_FORCE : GUARD_MAY_REPLACE;
}

enum guard_verdict guard_verdict(struct guard *guard)
{
    if (guard->file == NULL)
        return guard_objection(guard);
    const bool equals_result = guard->result.has_bytes && !guard->result.differs &&
                               fsetpos(guard->file, &guard->result.position) == 0 &&
                               read_block(guard, 1) == 0;
    if (equals_result && !guard->is_unreadable)
        return GUARD_EQUALS_RESULT;
    const enum guard_verdict objection = guard_objection(guard);
    return objection == GUARD_MAY_REPLACE && file_size(guard->file) != guard->size
               ? GUARD_IS_BEING_WRITTEN
               : objection;
}

void guard_close(struct guard *guard)
{
    if (guard->file != NULL)
        fclose(guard->file);
    *guard = (struct guard){.file = NULL};
}
