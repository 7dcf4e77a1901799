// Turns what the FXT reader saw into diagnostics: records that cannot be decoded, references that
// were never defined, and a file that does not end where a record does.
#ifndef FXT_PROBLEMS_H
#define FXT_PROBLEMS_H

#include "base/diagnostics.h"
#include "fxt/reader.h"

// Set all but `early_rate`.
struct fxt_review {
    struct diagnostics *diagnostics;
    bool tells_problems;
    bool tells_unknown;
    bool tells_uncounted;
    uint64_t early_rate; // given before any provider
};

static inline bool fxt_review_is_needed(const struct fxt_review *review,
                                        const struct fxt_record *record)
{
    return !fxt_record_is_timed(record) || record->problem != FXT_PROBLEM_NONE ||
           (review->early_rate != 0 && record->provider != 0);
}

void fxt_review_record(struct fxt_review *review, const struct fxt_record *record);

// A copy and a question have released codes of their own for a record of no size.
void fxt_report_ending(struct diagnostics *diagnostics, const struct fxt_reader *reader,
                       bool is_copied);

// What is wrong with a record that has a problem, as a phrase: "is too short for its parts".
const char *fxt_describe_problem(enum fxt_problem problem);

#endif
