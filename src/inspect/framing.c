#include "inspect/framing.h"

#include <inttypes.h>

static const struct {
    enum finding_kind kind;
    const char *phrase;
} problems[] = {
    [FXT_PROBLEM_UNDEFINED_STRING] = {FINDING_UNDEFINED_STRING, "uses an undefined string index"},
    [FXT_PROBLEM_UNDEFINED_THREAD] = {FINDING_UNDEFINED_THREAD, "uses an undefined thread index"},
    [FXT_PROBLEM_UNDEFINED_PROVIDER] = {FINDING_UNDEFINED_PROVIDER,
                                        "selects an undefined provider"},
    [FXT_PROBLEM_BAD_MAGIC] = {FINDING_BAD_RECORD, "has a wrong magic number"},
    [FXT_PROBLEM_ZERO_INDEX] = {FINDING_BAD_RECORD, "defines index 0"},
    [FXT_PROBLEM_ZERO_RATE] = {FINDING_BAD_RECORD, "gives a tick rate of 0"},
    [FXT_PROBLEM_TABLES_FULL] = {FINDING_TABLES_FULL, "does not fit in 64 MiB of tables"},
    [FXT_PROBLEM_LONG_STRING] = {FINDING_BAD_RECORD, "has a string of over 32,000 bytes"},
    [FXT_PROBLEM_BAD_ARGUMENT] = {FINDING_BAD_RECORD, "has an argument of an impossible size"},
    [FXT_PROBLEM_TOO_SHORT] = {FINDING_BAD_RECORD, "is too short for its parts"},
};

const char *framing_describe(enum fxt_problem problem)
{
    return problems[problem].phrase;
}

void framing_check_record(struct findings *findings, const struct fxt_record *record,
                          uint64_t offset)
{
    if (record->problem != FXT_PROBLEM_NONE) {
        findings_add(findings, problems[record->problem].kind, offset, "a record %s",
                     problems[record->problem].phrase);
    } else if (record->kind == FXT_KIND_UNKNOWN) {
        findings_add(findings, FINDING_UNKNOWN_RECORD, offset,
                     "skipped a record of an unknown kind (header 0x%016" PRIx64 ")",
                     record->header);
    } else if (record->kind == FXT_KIND_PROVIDER_EVENT && record->type == 0) {
        findings_add(findings, FINDING_BUFFER_FULL, offset,
                     "the buffer of provider %" PRIu64 " filled up and records were lost",
                     record->id);
    }
}

void framing_check_ending(struct findings *findings, const struct fxt_reader *reader)
{
    if (reader->ending == FXT_ENDING_CUT) {
        findings_add(findings, FINDING_CUT_RECORD, reader->ending_offset,
                     "the file is cut in the middle of its last record");
    } else if (reader->ending == FXT_ENDING_ZERO_SIZE) {
        findings_add(findings, FINDING_ZERO_SIZE_RECORD, reader->ending_offset,
                     "nothing can be read past a record of size 0");
    }
}
