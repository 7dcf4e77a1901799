// Restates the generator's records as today's kernel writes them: FXT in a ring for each CPU. The
// rings have no limit, and go to standard output one after another.
#ifndef GENERATOR_TODAY_H
#define GENERATOR_TODAY_H

#include "records.h"

void today_quad(enum tag tag, uint32_t tid, uint64_t ticks, struct fields fields);
void today_tiny(enum tag tag, uint32_t cpu, uint32_t number, uint64_t ticks);
void today_name(enum tag tag, uint32_t id, uint32_t owner, const char *name);
void today_finish(void);

#endif
