// The way of FXT, and of all that is merged or saved. Each input becomes the records of a whole
// trace first, and a capture is converted for that:
//
//   write  source -> merge -> output
//   cut    source -> merge -> timeline -> replay -> filter -> output
//   ask    source -> merge -> timeline -> replay -> answer
//   dump   source -> merge -> text
#ifndef PIPELINE_RECORD_ROUTE_H
#define PIPELINE_RECORD_ROUTE_H

#include "pipeline/job.h"
#include "pipeline/sniff.h"

struct record_route;

// `kind` is the first input's.
struct record_route *record_route_new(struct pipeline_job *job, const struct head *head,
                                      enum input_kind kind);

enum ktrace2fxt_status record_route_open_input(struct record_route *route, const struct head *head,
                                               enum input_kind kind, char error[MAX_MESSAGE]);
void record_route_feed(struct record_route *route, const uint8_t *bytes, size_t size);
void record_route_catch_up(struct record_route *route);
void record_route_end_input(struct record_route *route);
void record_route_finish(struct record_route *route);

#endif
