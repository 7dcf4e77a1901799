// Turns what the FXT reader saw into findings: records that cannot be decoded, references that
// were never defined, and a file that does not end where a record does.
#ifndef INSPECT_FRAMING_H
#define INSPECT_FRAMING_H

#include "fxt/reader.h"
#include "inspect/findings.h"

void framing_check_record(struct findings *findings, const struct fxt_record *record,
                          uint64_t offset);
void framing_check_ending(struct findings *findings, const struct fxt_reader *reader);

// What is wrong with a record that has a problem, as a phrase: "is too short for its parts".
const char *framing_describe(enum fxt_problem problem);

#endif
