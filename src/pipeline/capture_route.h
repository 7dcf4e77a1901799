// The way of a lone capture, whose items come straight from the importer:
//
//   write  importer -> output
//   cut    importer -> filter -> output
//   ask    importer -> time order -> answer
//   dump   reader -> text
#ifndef PIPELINE_CAPTURE_ROUTE_H
#define PIPELINE_CAPTURE_ROUTE_H

#include "analysis/dump/dump_ktrace.h"
#include "pipeline/capture.h"

// Set `job`, and leave the rest zero. It must not move.
struct capture_route {
    struct pipeline_job *job;
    struct capture_pass pass;
    struct item_order *items;
    bool is_read_again;
    struct spool spool;
    struct dump dump;
    struct ktrace_dump dumper;
};

enum ktrace2fxt_status capture_route_open(struct capture_route *route, const struct head *head,
                                          char error[MAX_MESSAGE]);
void capture_route_feed(struct capture_route *route, const uint8_t *bytes, size_t size);
void capture_route_finish(struct capture_route *route);

#endif
