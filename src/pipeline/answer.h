// Answers the questions that read items, whichever producer they come from.
#ifndef PIPELINE_ANSWER_H
#define PIPELINE_ANSWER_H

#include "analysis/why/why.h"
#include "pipeline/job.h"

// For --save: writes the stretch that an answer explains, before the answer is printed.
struct saver {
    void (*save)(void *context, struct why *why); // or NULL
    void *context;
};

// The trace must be complete, and its window placed.
void answer_question(struct pipeline_job *job, struct item_source source, struct saver saver);

#endif
