// The picture of one operation's path over time: a lane for each thread, with its legend.
#ifndef ANALYSIS_WHY_PATH_LANES_H
#define ANALYSIS_WHY_PATH_LANES_H

#include "analysis/page/page.h"
#include "analysis/why/sketch.h"

void path_lanes_draw(struct page *page, const struct path *path, const struct sketch *sketch);

#endif
