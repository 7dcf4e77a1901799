// The sentences about one operation's path, which the text and the pages share.
#ifndef ANALYSIS_WHY_ANSWER_TEXT_H
#define ANALYSIS_WHY_ANSWER_TEXT_H

#include "analysis/why/why.h"

// What it took, and why. Only this one ends with no newline.
void answer_print_headline(struct printer *out, const struct why *why, const struct path *path);

// Where and when it began, and how long its like usually takes.
void answer_print_setting(struct printer *out, const struct path *path);

// A line for each thread that waited for the next.
void answer_print_chain(struct printer *out, const struct why *why, const struct path *path);

// How far it can be trusted.
bool answer_has_doubts(const struct path *path);
void answer_print_doubts(struct printer *out, const struct why *why, const struct path *path);

#endif
