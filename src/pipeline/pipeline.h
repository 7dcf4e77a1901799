// What the command needs beyond ktrace2fxt.h: the modes that answer questions. They have the life
// cycle of a conversion, but hand the callback text, which is valid only during each call.
#ifndef PIPELINE_PIPELINE_H
#define PIPELINE_PIPELINE_H

#include "pipeline/request.h"

// Before the first feed. A problem that QUESTION_CHECK finds is a warning of damage; that mode
// puts all the warnings in its text too.
void pipeline_ask(struct ktrace2fxt *converter, struct question question);

// For QUESTION_DUMP, between feeds: prints the whole records that have been fed, and so judges them
// without what would follow.
enum ktrace2fxt_status pipeline_catch_up(struct ktrace2fxt *converter);

#endif
