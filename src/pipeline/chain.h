// Picks the stages that a request needs, and runs the bytes of each input through them:
//
//   input -> source -> merge -> cut or copy -> output
//                            -> timeline or dump -> text
//
// A plain conversion of a capture needs nothing behind its source.
#ifndef PIPELINE_CHAIN_H
#define PIPELINE_CHAIN_H

#include "ktrace/records/head.h"
#include "pipeline/report.h"
#include "pipeline/request.h"

struct chain;

struct chain *chain_new(struct request *request, struct report *report);

// `head` is only looked at, so feed it too. On failure there is a message in `error`.
enum ktrace2fxt_status chain_open_input(struct chain *chain, const struct head *head,
                                        char error[MAX_MESSAGE]);

// These return false if the output could not be written.
bool chain_feed(struct chain *chain, const uint8_t *bytes, size_t size);
bool chain_end_input(struct chain *chain);
bool chain_finish(struct chain *chain);

#endif
