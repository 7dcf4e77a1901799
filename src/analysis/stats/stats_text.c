#include "analysis/stats/stats.h"

#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>

// A line is a name, a bar and four figures: 80 columns.
enum {
    NAME_WIDTH = 27,
    BAR_WIDTH = 12,
    FIGURE_WIDTH = 9,
    FIGURES = 4,
    MAX_TITLE = 2 * TASK_MAX_NAME + 64,
    MAX_CPU_ROWS = 16,
    LONG_TABLE_ROWS = 5,
    SHORT_TABLE_ROWS = 3,
};

// The bar shows `solid` as '#' and the rest of `amount` as '-', out of `whole`.
struct line {
    char title[MAX_TITLE];
    uint64_t solid;
    uint64_t amount;
    uint64_t whole;
    struct formatted figures[FIGURES];
};

// `top` is the table's first row.
typedef void line_fn(struct line *line, const struct stats *stats, const void *item,
                     const void *top);

struct table {
    const char *title;
    const char *headings[FIGURES];
    size_t max_rows;
    line_fn *describe;
};

static const struct formatted unknown = {"-"};

// From 10,000,000 up, a count is given in millions, to fit its column.
static struct formatted short_count(uint64_t count)
{
    const uint64_t million = 1000000;
    if (count < 10 * million)
        return format_count(count);
    struct formatted spelling = format_count(add_saturating(count, million / 2) / million);
    memcpy(spelling.text + strlen(spelling.text), " M", sizeof " M");
    return spelling;
}

static struct formatted count_if(bool is_known, uint64_t count)
{
    return is_known ? short_count(count) : unknown;
}

static struct formatted time_if(bool is_known, uint64_t ns)
{
    return is_known ? format_time(ns) : unknown;
}

// `part` of `whole` in `steps`, rounded. Integers give the same text on every machine.
static uint64_t share(uint64_t part, uint64_t whole, uint64_t steps)
{
    part = min_u64(part, whole);
    for (; whole > UINT32_MAX; whole >>= 1)
        part >>= 1;
    return whole > 0 ? (part * steps + whole / 2) / whole : 0;
}

static void describe_cpu(struct line *line, const struct stats *stats, const void *item,
                         const void *top)
{
    (void)top;
    const struct cpu_stats *row = item;
    const bool has_switches = stats->recorded.switches;
    const uint64_t permille = share(row->runs.total_ns, stats->duration_ns, 1000);
    snprintf(line->title, sizeof line->title, "cpu %u", (unsigned)row->cpu);
    line->solid = line->amount = row->runs.total_ns;
    line->whole = has_switches ? stats->duration_ns : 0;
    line->figures[0] = unknown;
    if (has_switches) {
        snprintf(line->figures[0].text, sizeof line->figures[0].text, "%u.%u%%",
                 (unsigned)(permille / 10), (unsigned)(permille % 10));
    }
    line->figures[1] = time_if(has_switches, row->runs.total_ns);
    line->figures[2] = time_if(stats->recorded.irqs, row->irq_ns);
    line->figures[3] = count_if(has_switches, row->runs.count);
}

static void describe_thread(struct line *line, const struct stats *stats, const void *item,
                            const void *top)
{
    const struct thread_stats *row = item;
    const struct trace_thread *thread = row->thread;
    snprintf(line->title, sizeof line->title, "%" PRIu64 ":%s (%s)", thread->tid,
             thread->name->text, thread->process->name->text);
    line->solid = line->amount = row->runs.total_ns;
    line->whole = ((const struct thread_stats *)top)->runs.total_ns;
    line->figures[0] = time_if(stats->recorded.switches, row->runs.total_ns);
    line->figures[1] = count_if(stats->recorded.switches, row->preemptions);
    line->figures[2] = count_if(stats->recorded.page_faults, row->page_faults.count);
    line->figures[3] = time_if(row->wakeups.count > 0, row->wakeups.max_ns);
}

static void describe_slices(struct line *line, const struct stats *stats, const void *item,
                            const void *top)
{
    const struct slice_stats *row = item;
    snprintf(line->title, sizeof line->title, "%s", row->label->name->text);
    line->solid = line->amount = row->slices.total_ns;
    line->whole = ((const struct slice_stats *)top)->slices.total_ns;
    line->figures[0] = format_time(row->slices.total_ns);
    line->figures[1] = short_count(row->slices.count);
    if (row->label->role == ROLE_SYSCALL) {
        line->solid = stats->recorded.switches ? row->on_cpu_ns : line->amount;
        line->figures[2] = time_if(stats->recorded.switches, row->on_cpu_ns);
        line->figures[3] = format_time(row->p99_ns);
    } else {
        line->figures[2] = format_time(row->slices.total_ns / row->slices.count);
        line->figures[3] = format_time(row->slices.max_ns);
    }
}

static void describe_channel(struct line *line, const struct stats *stats, const void *item,
                             const void *top)
{
    (void)stats;
    const struct channel_stats *row = item;
    if (row->sender == row->receiver) {
        snprintf(line->title, sizeof line->title, "within %" PRIu64 ":%s", row->sender->pid,
                 row->sender->name->text);
    } else {
        snprintf(line->title, sizeof line->title, "%s > %s", row->sender->name->text,
                 row->receiver->name->text);
    }
    line->solid = line->amount = row->messages.count;
    line->whole = ((const struct channel_stats *)top)->messages.count;
    line->figures[0] = short_count(row->messages.count);
    line->figures[1] = short_count(row->bytes);
    line->figures[2] = format_time(row->messages.total_ns / row->messages.count);
    line->figures[3] = format_time(row->messages.max_ns);
}

static void describe_lock(struct line *line, const struct stats *stats, const void *item,
                          const void *top)
{
    (void)stats;
    const struct lock_stats *row = item;
    snprintf(line->title, sizeof line->title, "0x%" PRIx64 " (%s)", row->address,
             row->is_futex ? row->process->name->text : "kernel mutex");
    line->amount = row->waits.total_ns;
    line->whole = ((const struct lock_stats *)top)->waits.total_ns;
    line->figures[0] = format_time(row->waits.total_ns);
    line->figures[1] = short_count(row->waits.count);
    line->figures[2] = short_count(row->threads);
    line->figures[3] = format_time(row->waits.max_ns);
}

static void print_line(struct printer *out, const struct line *line)
{
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, line->whole > 0 ? '.' : ' ', BAR_WIDTH);
    memset(bar, '-', (size_t)share(line->amount, line->whole, BAR_WIDTH));
    memset(bar, '#', (size_t)share(line->solid, line->whole, BAR_WIDTH));
    print_cell(out, line->title, NAME_WIDTH);
    print(out, " %s", bar);
    for (size_t i = 0; i < FIGURES; i++)
        print(out, " %*s", FIGURE_WIDTH, line->figures[i].text);
    print(out, "\n");
}

static void print_absence(struct printer *out, const struct stats *stats, const char *title)
{
    print(out, "\n%s: not recorded%s\n", title, stats->is_filtered ? ", or filtered out" : "");
}

static void print_table(struct printer *out, const struct stats *stats, const struct table *table,
                        const struct list *rows)
{
    if (rows->count == 0) {
        print_absence(out, stats, table->title);
        return;
    }
    const size_t shown = min_size(rows->count, table->max_rows);
    char title[MAX_TITLE];
    if (shown < rows->count) {
        snprintf(title, sizeof title, "%s (%zu of %s)", table->title, shown,
                 format_count(rows->count).text);
    }
    print(out, "\n%-*s", NAME_WIDTH + 1 + BAR_WIDTH, shown < rows->count ? title : table->title);
    for (size_t i = 0; i < FIGURES; i++)
        print(out, " %*s", FIGURE_WIDTH, table->headings[i]);
    print(out, "\n");
    for (size_t i = 0; i < shown; i++) {
        struct line line = {.whole = 0};
        table->describe(&line, stats, rows->items[i], rows->items[0]);
        print_line(out, &line);
    }
}

static void print_headline(struct printer *out, const struct stats *stats)
{
    print(out, "%s%s, %zu CPU%s, %s thread%s; %s", format_time(stats->duration_ns).text,
          stats->is_filtered ? " (filtered)" : "", stats->cpus.count,
          format_plural(stats->cpus.count), format_count(stats->threads.count).text,
          format_plural(stats->threads.count), stats->losses == 0 ? "complete" : "INCOMPLETE:");
    for (unsigned loss = 1, listed = 0; loss <= LOSS_DAMAGE; loss <<= 1) {
        if ((stats->losses & loss) != 0)
            print(out, "%s %s", listed++ > 0 ? "," : "", stats_loss_name((enum loss)loss));
    }
    print(out, "\n");
}

void stats_print_text(struct printer *out, const struct stats *stats)
{
    static const struct table cpus = {
        "CPUS", {"load", "busy", "in irqs", "switches"}, MAX_CPU_ROWS, describe_cpu};
    static const struct table threads = {
        "THREADS", {"on CPU", "preempted", "faults", "max wake"}, LONG_TABLE_ROWS, describe_thread};
    static const struct table syscalls = {
        "SYSCALLS", {"total", "calls", "on CPU", "p99"}, LONG_TABLE_ROWS, describe_slices};
    static const struct table irqs = {
        "INTERRUPTS", {"total", "count", "mean", "max"}, SHORT_TABLE_ROWS, describe_slices};
    static const struct table channels = {"CHANNELS",
                                          {"messages", "bytes", "avg queue", "max queue"},
                                          SHORT_TABLE_ROWS,
                                          describe_channel};
    static const struct table locks = {
        "LOCKS", {"waited", "waits", "threads", "max"}, SHORT_TABLE_ROWS, describe_lock};
    static const struct table other_slices = {
        "OTHER SLICES", {"total", "count", "mean", "max"}, LONG_TABLE_ROWS, describe_slices};
    const struct recorded *recorded = &stats->recorded;

    print_headline(out, stats);
    if (recorded->switches || recorded->irqs)
        print_table(out, stats, &cpus, &stats->cpus);
    if (!recorded->switches)
        print_absence(out, stats, "CPU TIME");
    if (recorded->switches || recorded->page_faults)
        print_table(out, stats, &threads, &stats->threads);
    print_table(out, stats, &syscalls, &stats->syscalls);
    print_table(out, stats, &irqs, &stats->irqs);
    if (recorded->channels && stats->channels.count == 0) {
        print(out, "\n%s: %s written and %s read, none of them joined\n", channels.title,
              format_count(stats->channel_writes).text, format_count(stats->channel_reads).text);
    } else {
        print_table(out, stats, &channels, &stats->channels);
    }
    print_table(out, stats, &locks, &stats->locks);
    // They take the syscalls' place on the screen, and are all that a user-space trace has.
    if (!recorded->syscalls && stats->other_slices.count > 0)
        print_table(out, stats, &other_slices, &stats->other_slices);
}
