#include "fxt/problems.h"

#include <inttypes.h>

static const struct {
    enum diagnostic_kind kind;
    const char *phrase;
} problems[] = {
    [FXT_PROBLEM_UNDEFINED_STRING] = {DIAG_UNDEFINED_STRING, "uses an undefined string index"},
    [FXT_PROBLEM_UNDEFINED_THREAD] = {DIAG_UNDEFINED_THREAD, "uses an undefined thread index"},
    [FXT_PROBLEM_UNDEFINED_PROVIDER] = {DIAG_UNDEFINED_PROVIDER, "selects an undefined provider"},
    [FXT_PROBLEM_BAD_MAGIC] = {DIAG_BAD_RECORD, "has a wrong magic number"},
    [FXT_PROBLEM_ZERO_INDEX] = {DIAG_BAD_RECORD, "defines index 0"},
    [FXT_PROBLEM_ZERO_RATE] = {DIAG_BAD_RECORD, "gives a tick rate of 0"},
    [FXT_PROBLEM_TABLES_FULL] = {DIAG_TABLES_FULL, "does not fit in 64 MiB of tables"},
    [FXT_PROBLEM_LONG_STRING] = {DIAG_BAD_RECORD, "has a string of over 32,000 bytes"},
    [FXT_PROBLEM_BAD_ARGUMENT] = {DIAG_BAD_RECORD, "has an argument of an impossible size"},
    [FXT_PROBLEM_TOO_SHORT] = {DIAG_BAD_RECORD, "is too short for its parts"},
};

const char *fxt_describe_problem(enum fxt_problem problem)
{
    return problems[problem].phrase;
}

// A provider's record resets the rate, in Perfetto as in Fuchsia's reader.
static void review_rate(struct fxt_review *review, const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_INITIALIZATION) {
        review->early_rate = record->provider == 0 ? record->rate : 0;
    } else if (record->kind == FXT_KIND_EVENT && record->provider != 0) {
        if (review->early_rate != record->ticks_per_second &&
            record->ticks_per_second == NS_PER_SECOND)
            diagnostics_add_at(review->diagnostics, DIAG_RATE_BEFORE_PROVIDER, record->offset,
                               "the rate of %" PRIu64
                               " ticks a second comes before the provider's record, which resets "
                               "it, so ticks count as nanoseconds",
                               review->early_rate);
        review->early_rate = 0;
    }
}

static const char *describe_uncounted(const struct fxt_record *record)
{
    if (record->kind == FXT_KIND_BLOB && record->type == FXT_BLOB_PERFETTO)
        return "a blob holds Perfetto's own packets, whose events are not counted or checked";
    if (record->kind == FXT_KIND_BACKTRACE)
        return "a profiler's samples are not counted or checked; --dump shows them";
    return NULL;
}

void fxt_review_record(struct fxt_review *review, const struct fxt_record *record)
{
    struct diagnostics *diagnostics = review->diagnostics;
    const uint64_t offset = record->offset;
    if (review->early_rate != 0 || record->kind == FXT_KIND_INITIALIZATION)
        review_rate(review, record);
    if (record->problem != FXT_PROBLEM_NONE) {
        if (review->tells_problems)
            diagnostics_add_at(diagnostics, problems[record->problem].kind, offset, "a record %s",
                               problems[record->problem].phrase);
    } else if (record->kind == FXT_KIND_UNKNOWN && review->tells_unknown) {
        diagnostics_add_at(diagnostics, DIAG_UNKNOWN_RECORD, offset,
                           "skipped a record of an unknown kind (header 0x%016" PRIx64 ")",
                           record->header);
    } else if (review->tells_uncounted && describe_uncounted(record) != NULL) {
        diagnostics_add_at(diagnostics, DIAG_NOT_COUNTED, offset, "%s", describe_uncounted(record));
    }
}

void fxt_report_ending(struct diagnostics *diagnostics, const struct fxt_reader *reader,
                       bool is_copied)
{
    const uint64_t offset = reader->ending_offset;
    if (reader->ending == FXT_ENDING_ZERO_TAIL)
        diagnostics_add(diagnostics, DIAG_ZERO_TAIL, offset,
                        "the bytes from byte %" PRIu64
                        " on are all zeros: a dump's unused tail, or a copy's padding",
                        offset);
    else if (reader->ending == FXT_ENDING_CUT_LARGE)
        diagnostics_add(diagnostics, DIAG_CUT_RECORD, offset,
                        "cut in the middle of a large record at byte %" PRIu64 ", which stays cut",
                        offset);
    else if (reader->ending == FXT_ENDING_CUT)
        diagnostics_add(diagnostics, DIAG_CUT_RECORD, offset,
                        "cut in the middle of a record at byte %" PRIu64 "; the %" PRIu64
                        " records before it were read",
                        offset, reader->records);
    else if (reader->ending == FXT_ENDING_ZERO_SIZE)
        diagnostics_add(diagnostics, is_copied ? DIAG_HOLE : DIAG_ZERO_SIZE_RECORD, offset,
                        "the record at byte %" PRIu64
                        " has a size of 0, and FXT cannot be read past one; the %" PRIu64
                        " records before it were read",
                        offset, reader->records);
}
