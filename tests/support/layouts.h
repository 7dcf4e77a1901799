// Writes records as each generation of kernel did, from the formats' descriptions.
#ifndef SUPPORT_LAYOUTS_H
#define SUPPORT_LAYOUTS_H

#include "support/fxt_builder.h"
#include "support/ktrace_builder.h"

enum layout {
    LAYOUT_MAGENTA_V1,
    LAYOUT_MAGENTA_V2,
    LAYOUT_2016_09,
    LAYOUT_2017_03,
    LAYOUT_2017_04_03,
    LAYOUT_2017_04_13,
    LAYOUT_2017_10,
    LAYOUT_2017_11,
    LAYOUT_2018_03,
    LAYOUT_2018_05,
    LAYOUT_2018_09,
    LAYOUT_2019,
    LAYOUT_2020,
    LAYOUT_2021,
    LAYOUT_2022,
    LAYOUTS,
};

// As --generation spells it.
const char *layout_name(enum layout layout);

// A tick is a nanosecond. Thread a of process p runs from 100, sends a message at 120, takes a
// fault at 130 (where kernels logged faults), and sleeps from 200 to 400. Thread b of process q
// runs from 200, reads the message at 220, and dies at 300. Thread a blocks at 500.
struct capture layout_story(enum layout layout);

// The same, and then a is switched in at 550.
struct capture layout_story_goes_on(enum layout layout);

// A quad in the layout's own numbering and size.
void layout_quad(struct capture *capture, enum layout layout, uint64_t ticks, enum kt_event event,
                 uint32_t tid, uint32_t a, uint32_t b, uint32_t c, uint32_t d);

// Moves each record of `records` into a wrapper of its own. Returns the first one's offset.
size_t kt_wrap(struct capture *capture, enum kt_event event, struct fxt_file *records);

#endif
