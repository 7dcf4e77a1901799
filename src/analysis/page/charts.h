// The pictures of a page. They know nothing of traces. Shapes are SVG and placed in percent, and
// names are HTML beside them, so that a picture fits any width with no label on another.
#ifndef ANALYSIS_PAGE_CHARTS_H
#define ANALYSIS_PAGE_CHARTS_H

#include "analysis/histogram.h"
#include "analysis/page/page.h"

// How a shape looks.
struct paint {
    const char *kind; // a class of page.css
    bool is_inferred;
};

// A part of a picture's width, from 0 to 1.
struct span {
    double from;
    double to;
};

static inline double chart_share(uint64_t part, uint64_t whole)
{
    return part >= whole ? (part > 0) : (double)part / (double)whole;
}

// ---- Bars: print each one's name to what chart_bar_name() returns, then call chart_bar(). ----

void chart_begin_bars(struct page *page, const char *name);
struct printer *chart_bar_name(struct page *page);
void chart_bar(struct page *page, double length, struct paint paint, const char *value);
void chart_end(struct page *page);

// `marked` is the bucket that has `mark` beside its name, or HISTOGRAM_BUCKETS.
void chart_histogram(struct page *page, const char *name, const struct histogram *histogram,
                     size_t marked, const char *mark);

// ---- Lanes: first all the names, then the shapes. ----

void chart_begin_lanes(struct page *page);
void chart_lane_name(struct page *page, const char *name, const char *detail);
void chart_begin_lane_shapes(struct page *page, size_t lanes);

// `words` are the program's own, and short. They are written on it where there is room.
void chart_lane_block(struct page *page, size_t lane, struct span span, struct paint paint,
                      const char *words, const char *value);
void chart_lane_wait(struct page *page, size_t lane, struct span span);

// `kind` is "wake" for an arrow, or "handover".
void chart_lane_link(struct page *page, size_t from_lane, size_t to_lane, double at,
                     struct paint paint);
void chart_end_lanes(struct page *page, const char *const ticks[3]);

// ---- Strips: a row of a chart over time, after chart_begin_bars() and chart_bar_name(). ----

enum {
    STRIP_COLUMNS = 240,
    STRIP_UNKNOWN = UINT8_MAX, // in place of a percentage; it is hatched
};

void chart_strip(struct page *page, const uint8_t percents[STRIP_COLUMNS], const char *value);
void chart_moment(struct page *page, struct span span, const char *value);
void chart_axis_row(struct page *page, const char *const ticks[3]);

// ---- A flame graph. A box holds those that are opened before it is closed. ----

void chart_begin_flames(struct page *page);
void chart_open_flame(struct page *page, double share_of_parent, struct paint paint,
                      const char *name, const char *value);
void chart_close_flame(struct page *page);

// ---- A legend ----

void chart_begin_legend(struct page *page);
void chart_key(struct page *page, struct paint paint, const char *words);
void chart_line_key(struct page *page, struct paint paint, const char *words);

#endif
