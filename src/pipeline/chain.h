// Sets a request up as a job, and runs the bytes of its inputs along one of two routes: that of a
// lone capture (capture_route.h), or that of FXT records (record_route.h).
#ifndef PIPELINE_CHAIN_H
#define PIPELINE_CHAIN_H

#include "ktrace/records/head.h"
#include "pipeline/report.h"
#include "pipeline/request.h"

struct chain;

struct chain *chain_new(struct request *request, struct report *report);

// Whether the start of an input that goes on is enough to open it.
bool chain_can_tell(const struct head *head);

// `head` is only looked at, so feed it too. On failure there is a message in `error`.
enum ktrace2fxt_status chain_open_input(struct chain *chain, const struct head *head,
                                        char error[MAX_MESSAGE]);

// These return false if the output could not be written.
bool chain_feed(struct chain *chain, const uint8_t *bytes, size_t size);
bool chain_catch_up(struct chain *chain);
bool chain_end_input(struct chain *chain);
bool chain_finish(struct chain *chain);

#endif
