// Picks the stages that a request needs for its kind of input, and runs the bytes through them:
//
//   input -> source -> FXT bytes -> reader -> cut or copy -> output
//                                          -> timeline or dump -> text
//
// A finished FXT file needs no source, and a plain conversion needs nothing behind it.
#ifndef PIPELINE_CHAIN_H
#define PIPELINE_CHAIN_H

#include "ktrace/records/head.h"
#include "pipeline/report.h"
#include "pipeline/request.h"

struct chain;

// `head` is only looked at, so feed it too. On failure there is a message in `error`.
enum ktrace2fxt_status chain_open(struct chain **opened, struct request *request, const struct head *head,
                                  struct report *report, char error[MAX_MESSAGE]);

// These return false if the output could not be written.
bool chain_feed(struct chain *chain, const uint8_t *bytes, size_t size);
bool chain_finish(struct chain *chain);

#endif
