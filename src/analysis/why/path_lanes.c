#include "analysis/why/path_lanes.h"

#include "analysis/page/charts.h"
#include "analysis/why/wording.h"

enum {
    MOST_LANES = 10, // the threads with less time share one more
    MOST_BLOCKS = 400,
    MOST_LINKS = 160,
    MOST_WAITS = 50, // in a lane
};

// Steps that are too short to draw are owed to their lane and state, until they make a block. So
// each gets its true share of the picture, near where it lay.
struct owed_time {
    uint64_t ns;
    uint64_t end_ns; // of the latest
    bool is_sum;
};

struct lane {
    const struct trace_thread *thread;
    struct owed_time owed[PATH_STATES][2]; // known, and inferred
    uint64_t drawn_ns;
    uint64_t waits_from_ns, waits_to_ns; // for another thread; not drawn yet
};

struct lanes {
    struct page *page;
    const struct operation *operation;
    struct sorter *strokes;
    struct lane lanes[MOST_LANES + 1];
    size_t count;
    bool has_others;
    uint64_t handovers; // from one thread to another
    uint64_t block_ns;  // the shortest; 0 if each step has its own
    bool has_state[PATH_STATES];
    bool has_inferred;
};

// The lane of the others, if it has none.
static size_t lane_of(const struct lanes *lanes, const struct trace_thread *thread)
{
    size_t lane = 0;
    while (lane < lanes->count && lanes->lanes[lane].thread != thread)
        lane++;
    return lane;
}

static void offer_lane(struct lanes *lanes, const struct trace_thread *thread)
{
    if (thread != NULL && lane_of(lanes, thread) == lanes->count && lanes->count < MOST_LANES)
        lanes->lanes[lanes->count++].thread = thread;
}

// Returns whether it has one. Those that the path has not come to yet lie from `*placed` on.
static bool place_lane(struct lanes *lanes, const struct trace_thread *thread, size_t *placed)
{
    offer_lane(lanes, thread);
    const size_t lane = lane_of(lanes, thread);
    if (lane < lanes->count && lane >= *placed) {
        lanes->lanes[lane].thread = lanes->lanes[*placed].thread;
        lanes->lanes[(*placed)++].thread = thread;
    }
    return lane < lanes->count;
}

// The threads of the largest causes get the lanes, in the order in which the path comes to them.
static void survey(struct lanes *lanes, const struct path *path)
{
    offer_lane(lanes, path->operation.thread);
    for (size_t i = 0; i < path->causes.count; i++)
        offer_lane(lanes, ((const struct cause *)path->causes.items[i])->link.thread);
    size_t placed = 1;
    const struct trace_thread *before = NULL;
    sorter_rewind(lanes->strokes);
    for (const struct stroke *stroke = NULL; (stroke = sorter_next(lanes->strokes)) != NULL;) {
        place_lane(lanes, stroke->lock_waiter, &placed);
        lanes->has_others |= !place_lane(lanes, stroke->thread, &placed);
        lanes->handovers += before != NULL && stroke->thread != before;
        lanes->has_state[stroke->state] = true;
        lanes->has_inferred |= stroke->is_inferred;
        before = stroke->thread;
    }
}

static struct span span_of(const struct lanes *lanes, uint64_t from_ns, uint64_t to_ns)
{
    const struct operation *operation = lanes->operation;
    return (struct span){chart_share(from_ns - operation->start_ns, operation->duration_ns),
                         chart_share(to_ns - operation->start_ns, operation->duration_ns)};
}

// ---- Waits for another thread ----

static void end_wait(struct lanes *lanes, size_t number)
{
    const struct lane *lane = &lanes->lanes[number];
    if (lane->waits_to_ns > lane->waits_from_ns)
        chart_lane_wait(lanes->page, number,
                        span_of(lanes, lane->waits_from_ns, lane->waits_to_ns));
}

static void add_wait(struct lanes *lanes, const struct trace_thread *waiter,
                     const struct stroke *stroke)
{
    const size_t number = lane_of(lanes, waiter);
    struct lane *lane = &lanes->lanes[number];
    const uint64_t gap_ns =
        lanes->handovers > MOST_LINKS ? lanes->operation->duration_ns / MOST_WAITS : 0;
    if (number == lanes->count || waiter == stroke->thread)
        return;
    if (lane->waits_to_ns == 0 || stroke->start_ns > lane->waits_to_ns + gap_ns) {
        end_wait(lanes, number);
        lane->waits_from_ns = stroke->start_ns;
    }
    lane->waits_to_ns = stroke->start_ns + stroke->duration_ns;
}

// The operation's thread waits whenever the path is on another, and so does a lock's waiter.
static void draw_waits(struct lanes *lanes)
{
    sorter_rewind(lanes->strokes);
    for (const struct stroke *stroke = NULL; (stroke = sorter_next(lanes->strokes)) != NULL;) {
        add_wait(lanes, lanes->operation->thread, stroke);
        add_wait(lanes, stroke->lock_waiter, stroke);
    }
    for (size_t i = 0; i < lanes->count; i++)
        end_wait(lanes, i);
}

// ---- Blocks ----

static void pay(struct lanes *lanes, size_t number, enum path_state state, bool is_inferred,
                uint64_t earliest_ns)
{
    struct lane *lane = &lanes->lanes[number];
    struct owed_time *owed = &lane->owed[state][is_inferred];
    const uint64_t from_ns = max_u64(owed->end_ns - owed->ns, earliest_ns);
    lane->drawn_ns = from_ns + owed->ns;
    chart_lane_block(lanes->page, number, span_of(lanes, from_ns, lane->drawn_ns),
                     (struct paint){wording_state(state), is_inferred}, wording_verb(state),
                     owed->is_sum ? "several steps" : format_time(owed->ns).text);
    *owed = (struct owed_time){0};
}

static void draw_blocks(struct lanes *lanes)
{
    sorter_rewind(lanes->strokes);
    for (const struct stroke *stroke = NULL; (stroke = sorter_next(lanes->strokes)) != NULL;) {
        const size_t number = lane_of(lanes, stroke->thread);
        struct owed_time *owed = &lanes->lanes[number].owed[stroke->state][stroke->is_inferred];
        *owed = (struct owed_time){owed->ns + stroke->duration_ns,
                                   stroke->start_ns + stroke->duration_ns, owed->ns > 0};
        if (owed->ns >= lanes->block_ns)
            pay(lanes, number, stroke->state, stroke->is_inferred, lanes->lanes[number].drawn_ns);
    }
    for (size_t number = 0; number <= lanes->count; number++) {
        for (unsigned kind = 0; kind < 2 * PATH_STATES; kind++) {
            if (lanes->lanes[number].owed[kind / 2][kind % 2].ns > 0)
                pay(lanes, number, (enum path_state)(kind / 2), kind % 2 != 0, 0);
        }
    }
}

// ---- The rest ----

// Of too many, only wakes are drawn, and those at a distance.
static void draw_links(const struct lanes *lanes)
{
    const bool is_dense = lanes->handovers > MOST_LINKS;
    const struct trace_thread *before = NULL;
    uint64_t next_ns = 0;
    sorter_rewind(lanes->strokes);
    for (const struct stroke *stroke = NULL; (stroke = sorter_next(lanes->strokes)) != NULL;
         before = stroke->thread) {
        const bool is_wake = stroke->wake.waker == before;
        if (before == NULL || before == stroke->thread ||
            (is_dense && (!is_wake || stroke->start_ns < next_ns)))
            continue;
        next_ns = stroke->start_ns + lanes->operation->duration_ns / MOST_LINKS;
        chart_lane_link(lanes->page, lane_of(lanes, before), lane_of(lanes, stroke->thread),
                        span_of(lanes, stroke->start_ns, stroke->start_ns).from,
                        (struct paint){is_wake ? "wake" : "handover", stroke->wake.is_inferred});
    }
}

static void draw_legend(const struct lanes *lanes)
{
    struct page *page = lanes->page;
    chart_begin_legend(page);
    for (enum path_state state = PATH_UNKNOWN; state < PATH_STATES; state++) {
        if (lanes->has_state[state])
            chart_key(page, (struct paint){wording_state(state), false}, wording_verb(state));
    }
    if (lanes->count > 1) {
        chart_line_key(page, (struct paint){"waits", false}, "waiting for another thread");
        chart_line_key(page, (struct paint){"wake", false},
                       lanes->handovers > MOST_LINKS ? "wakes (too many to draw all)" : "wakes");
    }
    if (lanes->count > 1 && lanes->handovers <= MOST_LINKS)
        chart_line_key(page, (struct paint){"handover", false}, "starts to wait for");
    if (lanes->has_inferred)
        chart_key(page, (struct paint){"known", true}, "dashed: inferred");
    if (lanes->block_ns > 0)
        page_markup(page, "<span>Steps of under %s are drawn in sums.</span>\n",
                    format_time(lanes->block_ns).text);
    chart_end(page);
}

void path_lanes_draw(struct page *page, const struct path *path, const struct sketch *sketch)
{
    const uint64_t duration_ns = path->operation.duration_ns;
    struct lanes lanes = {
        .page = page,
        .operation = &path->operation,
        .strokes = sketch->strokes,
        .block_ns = sketch->count > MOST_BLOCKS ? duration_ns / MOST_BLOCKS + 1 : 0,
    };
    survey(&lanes, path);
    chart_begin_lanes(page);
    for (size_t i = 0; i < lanes.count; i++) {
        const struct trace_thread *thread = lanes.lanes[i].thread;
        chart_lane_name(page, wording_name(thread).text, thread->process->name->text);
    }
    if (lanes.has_others)
        chart_lane_name(page, "other threads", "each with less time");
    chart_begin_lane_shapes(page, lanes.count + lanes.has_others);
    draw_waits(&lanes);
    draw_blocks(&lanes);
    draw_links(&lanes);
    const struct formatted middle = format_time(duration_ns / 2);
    const struct formatted end = format_time(duration_ns);
    chart_end_lanes(page, (const char *const[]){"0", middle.text, end.text});
    draw_legend(&lanes);
}
