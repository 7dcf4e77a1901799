#include "analysis/page/charts.h"

#include "base/bytes.h"

// In pixels. page.css gives a lane's name the same height.
enum {
    LANE_HEIGHT = 38,
    BLOCK_HEIGHT = 22,
};

static const double THINNEST = 0.002;      // a pixel or two, so that nothing vanishes
static const double ROOM_FOR_WORDS = 0.55; // of the narrowest picture
static const double ROOM_TO_POINT_AT = 0.004;

static const char *inferred(struct paint paint)
{
    return paint.is_inferred ? " inferred" : "";
}

static void place(struct page *page, struct span span)
{
    const double width = span.to - span.from > THINNEST ? span.to - span.from : THINNEST;
    const double from = span.from + width > 1 ? 1 - width : span.from;
    page_markup(page, " x=\"%.2f%%\" width=\"%.2f%%\"", 100 * from, 100 * width);
}

static void draw_axis(struct page *page, const char *const ticks[3])
{
    page_markup(page, "<div class=\"axis\"><span>%s</span><span>%s</span><span>%s</span></div>",
                ticks[0], ticks[1], ticks[2]);
}

// ---- Bars ----

void chart_begin_bars(struct page *page, const char *name)
{
    page_markup(page, "<div class=\"chart %s\">\n", name);
}

struct printer *chart_bar_name(struct page *page)
{
    page_markup(page, "<div class=\"row\"><span class=\"name\">");
    return &page->text;
}

static void end_row(struct page *page, const char *value)
{
    page_markup(page, "</svg><span class=\"value\">%s</span></div>\n", value);
}

void chart_bar(struct page *page, double length, struct paint paint, const char *value)
{
    page_markup(page, "</span><svg class=\"bar\" aria-hidden=\"true\">");
    if (length > 0) {
        page_markup(page, "<rect class=\"%s%s\" height=\"100%%\"", paint.kind, inferred(paint));
        place(page, (struct span){0, length});
        page_markup(page, "/>");
    }
    end_row(page, value);
}

void chart_end(struct page *page)
{
    page_markup(page, "</div>\n");
}

void chart_histogram(struct page *page, const char *name, const struct histogram *histogram,
                     size_t marked, const char *mark)
{
    const struct bucket_range used = histogram_used_buckets(histogram);
    uint64_t most = 0;
    for (size_t i = used.first; i < used.end; i++)
        most = max_u64(most, histogram->counts[i]);
    page_markup(page, "<div class=\"chart histogram %s\">\n", name);
    for (size_t i = used.first; i < used.end; i++) {
        print(chart_bar_name(page), "%s to %s",
              i > 0 ? format_time(histogram_bucket_end(i - 1)).text : "0",
              format_time(histogram_bucket_end(i)).text);
        if (i == marked)
            page_markup(page, " <strong>%s</strong>", mark);
        chart_bar(page, chart_share(histogram->counts[i], most),
                  (struct paint){i == marked ? "new" : "plain", false},
                  format_count(histogram->counts[i]).text);
    }
    chart_end(page);
}

// ---- Lanes ----

static size_t middle_of(size_t lane)
{
    return lane * LANE_HEIGHT + LANE_HEIGHT / 2;
}

void chart_begin_lanes(struct page *page)
{
    page_markup(page, "<div class=\"chart lanes\"><div>\n");
}

void chart_lane_name(struct page *page, const char *name, const char *detail)
{
    page_markup(page, "<div class=\"lane\" title=\"");
    print(page_label(page), "%s, %s", name, detail);
    page_markup(page, "\"><b>");
    print_text(page_label(page), name);
    page_markup(page, "</b><span>");
    print_text(page_label(page), detail);
    page_markup(page, "</span></div>\n");
}

void chart_begin_lane_shapes(struct page *page, size_t lanes)
{
    page_markup(page,
                "</div><div><svg width=\"100%%\" height=\"%zu\" role=\"img\" "
                "aria-label=\"What each thread did, over time\">\n",
                lanes * LANE_HEIGHT);
    for (size_t i = 1; i <= lanes; i++)
        page_markup(page, "<line class=\"rule\" x2=\"100%%\" y1=\"%zu\" y2=\"%zu\"/>\n",
                    i * LANE_HEIGHT, i * LANE_HEIGHT);
}

void chart_lane_block(struct page *page, size_t lane, struct span span, struct paint paint,
                      const char *words, const char *value)
{
    const double width = span.to - span.from;
    page_markup(page, "<rect class=\"%s%s\" y=\"%zu\" height=\"%d\"", paint.kind, inferred(paint),
                middle_of(lane) - BLOCK_HEIGHT / 2, BLOCK_HEIGHT);
    place(page, span);
    if (width < ROOM_TO_POINT_AT)
        page_markup(page, "/>\n");
    else
        page_markup(page, "><title>%s, %s%s</title></rect>\n", words, value,
                    paint.is_inferred ? ", inferred" : "");
    if (width >= ROOM_FOR_WORDS)
        page_markup(page, "<text x=\"%.2f%%\" y=\"%zu\">%s</text>\n", 50 * (span.from + span.to),
                    middle_of(lane), words);
}

void chart_lane_wait(struct page *page, size_t lane, struct span span)
{
    page_markup(page, "<line class=\"waits\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%zu\" y2=\"%zu\"/>\n",
                100 * span.from, 100 * span.to, middle_of(lane), middle_of(lane));
}

void chart_lane_link(struct page *page, size_t from_lane, size_t to_lane, double at,
                     struct paint paint)
{
    const size_t edge = BLOCK_HEIGHT / 2;
    const bool goes_up = to_lane < from_lane;
    if (from_lane == to_lane)
        return;
    page_markup(page, "<line class=\"%s%s\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%zu\" y2=\"%zu\"/>\n",
                paint.kind, inferred(paint), 100 * at, 100 * at, middle_of(from_lane),
                goes_up ? middle_of(to_lane) + edge : middle_of(to_lane) - edge);
}

void chart_end_lanes(struct page *page, const char *const ticks[3])
{
    page_markup(page, "</svg>");
    draw_axis(page, ticks);
    page_markup(page, "</div></div>\n");
}

// ---- Strips ----

static void draw_outline(struct page *page, const char *kind, const uint8_t *heights)
{
    page_markup(page, "<path class=\"%s\" d=\"M0 100", kind);
    for (size_t i = 0, end = 0; i < STRIP_COLUMNS; i = end) {
        while (end < STRIP_COLUMNS && heights[end] == heights[i])
            end++;
        page_markup(page, "V%dh%zu", 100 - heights[i], end - i);
    }
    page_markup(page, "V100z\"/>");
}

// The hatching is the strip's background, which the known columns cover.
void chart_strip(struct page *page, const uint8_t percents[STRIP_COLUMNS], const char *value)
{
    uint8_t heights[STRIP_COLUMNS];
    page_markup(page,
                "</span><svg class=\"strip\" viewBox=\"0 0 %d 100\" preserveAspectRatio=\"none\" "
                "aria-hidden=\"true\">",
                STRIP_COLUMNS);
    for (size_t i = 0; i < STRIP_COLUMNS; i++)
        heights[i] = percents[i] == STRIP_UNKNOWN ? 0 : 100;
    draw_outline(page, "known", heights);
    for (size_t i = 0; i < STRIP_COLUMNS; i++)
        heights[i] = percents[i] == STRIP_UNKNOWN ? 0 : percents[i];
    draw_outline(page, "running", heights);
    end_row(page, value);
}

void chart_moment(struct page *page, struct span span, const char *value)
{
    page_markup(page, "</span><svg class=\"bar\" aria-hidden=\"true\">"
                      "<line class=\"rule\" x2=\"100%%\" y1=\"50%%\" y2=\"50%%\"/>"
                      "<rect class=\"new\" height=\"100%%\"");
    place(page, span);
    page_markup(page, "/>");
    end_row(page, value);
}

void chart_axis_row(struct page *page, const char *const ticks[3])
{
    page_markup(page, "<div class=\"row\"><span></span>");
    draw_axis(page, ticks);
    page_markup(page, "</div>\n");
}

// ---- Flames ----

void chart_begin_flames(struct page *page)
{
    page_markup(page, "<div class=\"chart flames\">\n");
}

void chart_open_flame(struct page *page, double share_of_parent, struct paint paint,
                      const char *name, const char *value)
{
    page_markup(page, "<div class=\"flame\" style=\"width:%.2f%%\"><p class=\"%s%s\" title=\"%s: ",
                100 * share_of_parent, paint.kind, inferred(paint), value);
    print_text(page_label(page), name);
    page_markup(page, "\"><span>");
    print_text(page_label(page), name);
    page_markup(page, "</span><span>%s</span></p><div>\n", value);
}

void chart_close_flame(struct page *page)
{
    page_markup(page, "</div></div>\n");
}

// ---- Legends ----

void chart_begin_legend(struct page *page)
{
    page_markup(page, "<div class=\"legend\">\n");
}

void chart_key(struct page *page, struct paint paint, const char *words)
{
    page_markup(
        page, "<span><svg><rect class=\"%s%s\" width=\"100%%\" height=\"100%%\"/></svg>%s</span>\n",
        paint.kind, inferred(paint), words);
}

void chart_line_key(struct page *page, struct paint paint, const char *words)
{
    page_markup(page,
                "<span><svg><line class=\"%s%s\" x2=\"100%%\" y1=\"50%%\" y2=\"50%%\"/></svg>"
                "%s</span>\n",
                paint.kind, inferred(paint), words);
}
