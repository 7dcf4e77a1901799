#include "analysis/why/path_chart.h"

#include "analysis/why/wording.h"

#include <stdio.h>

enum {
    MOST_LANES = 10 // the threads with less time share one more
};

struct lanes {
    const struct operation *operation;
    const struct trace_thread *threads[MOST_LANES];
    size_t count;
    bool has_others;
};

// The lane of the others, if it has none.
static size_t lane_of(const struct lanes *lanes, const struct trace_thread *thread)
{
    size_t lane = 0;
    while (lane < lanes->count && lanes->threads[lane] != thread)
        lane++;
    return lane;
}

static void offer_lane(struct lanes *lanes, const struct trace_thread *thread)
{
    if (thread != NULL && lane_of(lanes, thread) == lanes->count && lanes->count < MOST_LANES)
        lanes->threads[lanes->count++] = thread;
}

// Those of the largest causes, in the order in which the path comes to them.
static struct lanes choose_lanes(const struct path *path, const struct sketch *sketch)
{
    struct lanes largest = {&path->operation, {path->operation.thread}, 1, false};
    struct lanes lanes = largest;
    for (size_t i = 0; i < path->causes.count; i++)
        offer_lane(&largest, ((const struct cause *)path->causes.items[i])->link.thread);
    for (size_t i = 0; i < sketch->count; i++)
        offer_lane(&largest, sketch->strokes[i].lock_waiter);
    for (size_t i = sketch->count; i-- > 0;) {
        const struct stroke *stroke = &sketch->strokes[i];
        if (lane_of(&largest, stroke->lock_waiter) < largest.count)
            offer_lane(&lanes, stroke->lock_waiter);
        if (lane_of(&largest, stroke->thread) < largest.count)
            offer_lane(&lanes, stroke->thread);
        else
            lanes.has_others = true;
    }
    return lanes;
}

static struct span span_of(const struct lanes *lanes, uint64_t from_ns, uint64_t to_ns)
{
    const struct operation *operation = lanes->operation;
    return (struct span){chart_share(from_ns - operation->start_ns, operation->duration_ns),
                         chart_share(to_ns - operation->start_ns, operation->duration_ns)};
}

// The operation's thread waits whenever the path is on another, and so does a lock's waiter.
static bool is_waiting(const struct lanes *lanes, size_t lane, const struct stroke *stroke)
{
    return stroke->thread != lanes->threads[lane] &&
           (lane == 0 || stroke->lock_waiter == lanes->threads[lane]);
}

static void draw_waits(struct page *page, const struct lanes *lanes, size_t lane,
                       const struct sketch *sketch)
{
    for (size_t i = 0; i < sketch->count; i++) {
        const struct stroke *last = &sketch->strokes[i];
        if (!is_waiting(lanes, lane, last))
            continue;
        while (i + 1 < sketch->count && is_waiting(lanes, lane, &sketch->strokes[i + 1]))
            i++;
        chart_lane_thread(
            page, lane,
            span_of(lanes, sketch->strokes[i].start_ns, last->start_ns + last->duration_ns));
    }
}

static void draw_blocks(struct page *page, const struct lanes *lanes, const struct sketch *sketch)
{
    for (size_t i = sketch->count; i-- > 0;) {
        const struct stroke *stroke = &sketch->strokes[i];
        chart_lane_block(page, lane_of(lanes, stroke->thread),
                         span_of(lanes, stroke->start_ns, stroke->start_ns + stroke->duration_ns),
                         (struct paint){wording_state(stroke->state), stroke->is_inferred},
                         wording_verb(stroke->state), format_time(stroke->duration_ns).text);
    }
}

static void draw_links(struct page *page, const struct lanes *lanes, const struct sketch *sketch)
{
    for (size_t i = 0; i + 1 < sketch->count; i++) {
        const struct stroke *stroke = &sketch->strokes[i];
        const struct trace_thread *before = sketch->strokes[i + 1].thread;
        const bool is_wake = stroke->wake.waker == before;
        chart_lane_link(page, lane_of(lanes, before), lane_of(lanes, stroke->thread),
                        span_of(lanes, stroke->start_ns, stroke->start_ns).from,
                        (struct paint){is_wake ? "wake" : "turn", stroke->wake.is_inferred});
    }
}

static void draw_legend(struct page *page, const struct lanes *lanes, const struct sketch *sketch)
{
    bool has_state[PATH_STATES] = {false};
    bool has_inferred = false;
    for (size_t i = 0; i < sketch->count; i++) {
        has_state[sketch->strokes[i].state] = true;
        has_inferred |= sketch->strokes[i].is_inferred;
    }
    chart_begin_legend(page);
    for (enum path_state state = PATH_UNKNOWN; state < PATH_STATES; state++) {
        if (has_state[state])
            chart_key(page, (struct paint){wording_state(state), false}, wording_verb(state));
    }
    if (lanes->count > 1) {
        chart_line_key(page, (struct paint){"waits", false}, "waiting for another thread");
        chart_line_key(page, (struct paint){"wake", false}, "wakes");
    }
    if (has_inferred)
        chart_key(page, (struct paint){"known", true}, "dashed: inferred");
    if (sketch->grain_ns > 0)
        page_markup(page, "<span>Short steps are drawn as what took most of each %s.</span>\n",
                    format_time(sketch->grain_ns).text);
    chart_end(page);
}

void path_chart_lanes(struct page *page, const struct path *path, const struct sketch *sketch)
{
    const struct lanes lanes = choose_lanes(path, sketch);
    const uint64_t duration_ns = path->operation.duration_ns;
    chart_begin_lanes(page);
    for (size_t i = 0; i < lanes.count; i++) {
        const struct trace_thread *thread = lanes.threads[i];
        chart_lane_name(page, wording_name(thread).text, thread->process->name->text);
    }
    if (lanes.has_others)
        chart_lane_name(page, "other threads", "each with less time");
    chart_begin_lane_shapes(page, lanes.count + lanes.has_others);
    for (size_t i = 0; i < lanes.count; i++)
        draw_waits(page, &lanes, i, sketch);
    draw_blocks(page, &lanes, sketch);
    draw_links(page, &lanes, sketch);
    const struct formatted middle = format_time(duration_ns / 2);
    const struct formatted end = format_time(duration_ns);
    chart_end_lanes(page, (const char *const[]){"0", middle.text, end.text});
    draw_legend(page, &lanes, sketch);
}

struct formatted path_chart_value(uint64_t ns, uint64_t whole_ns)
{
    struct formatted value;
    snprintf(value.text, sizeof value.text, "%.16s, %u%%", format_time(ns).text,
             wording_percent(ns, whole_ns));
    return value;
}

static void print_cause(struct printer *out, const struct trace *trace, const struct cause *cause)
{
    const size_t holders = cause_awaits_idle_cpu(cause) ? 0 : cause->behind.count;
    print(out, "%s: ", wording_name(cause->link.thread).text);
    print(out, "%s%s", wording_doing(trace, &cause->link).text,
          cause_awaits_idle_cpu(cause) ? " that was idle" : "");
    if (holders > 0)
        print(out, ", behind %s",
              wording_name(((const struct holder *)cause->behind.items[0])->thread).text);
    if (holders > 1)
        print(out, " and %zu other%s", holders - 1, format_plural(holders - 1));
}

void path_chart_causes(struct page *page, const struct trace *trace, const struct path *path,
                       uint64_t most)
{
    const uint64_t whole_ns = path->operation.duration_ns;
    const size_t shown = (size_t)min_u64(path->causes.count, most);
    uint64_t rest_ns = whole_ns;
    chart_begin_bars(page, "causes");
    for (size_t i = 0; i < shown; i++) {
        const struct cause *cause = path->causes.items[i];
        chart_bar_name(page);
        print_cause(page_label(page), trace, cause);
        page_markup(page, "%s", cause->link.is_inferred ? " (inferred)" : "");
        chart_bar(page, chart_share(cause->duration_ns, whole_ns),
                  (struct paint){wording_state(cause->link.state), cause->link.is_inferred},
                  path_chart_value(cause->duration_ns, whole_ns).text);
        rest_ns -= cause->duration_ns;
    }
    if (shown < path->causes.count) {
        print(chart_bar_name(page), "%s more", format_count(path->causes.count - shown).text);
        chart_bar(page, chart_share(rest_ns, whole_ns), (struct paint){"plain", false},
                  path_chart_value(rest_ns, whole_ns).text);
    }
    chart_end(page);
}
