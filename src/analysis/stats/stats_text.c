#include "analysis/stats/stats.h"

#include "analysis/thread_groups.h"
#include "base/format.h"
#include "fxt/names.h"

#include <inttypes.h>
#include <stdio.h>

// A line is a name, a bar and four figures: 80 columns.
enum {
    NAME_WIDTH = 27,
    BAR_WIDTH = 12,
    FIGURE_WIDTH = 9,
    FIGURES = 4,
    MAX_TITLE = PRINTER_MAX_FORMATTED,
    MAX_CPU_ROWS = 16,
    LONG_TABLE_ROWS = 5,
    SHORT_TABLE_ROWS = 3,
};

// The bar shows `amount` out of `whole`.
struct line {
    char title[MAX_TITLE];
    uint64_t amount;
    uint64_t whole;
    const char *footnote; // or NULL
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

static struct formatted format_share(uint64_t part, uint64_t whole)
{
    const uint64_t permille = share(part, whole, 1000);
    struct formatted spelling;
    snprintf(spelling.text, sizeof spelling.text, "%u.%u%%", (unsigned)(permille / 10),
             (unsigned)(permille % 10));
    return spelling;
}

static void describe_cpu(struct line *line, const struct stats *stats, const void *item,
                         const void *top)
{
    (void)top;
    const struct cpu_stats *row = item;
    const bool has_switches = row->known_ns > 0;
    snprintf(line->title, sizeof line->title, "cpu %u", (unsigned)row->cpu);
    line->amount = row->runs.total_ns + row->idle_irq_ns;
    line->whole = row->known_ns;
    line->figures[0] = has_switches ? format_share(line->amount, row->known_ns) : unknown;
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
    line->amount = row->runs.total_ns;
    line->whole = ((const struct thread_stats *)top)->runs.total_ns;
    line->figures[0] = time_if(stats->recorded.switches && !row->is_unplaced, row->runs.total_ns);
    line->figures[1] = time_if(stats->recorded.switches, row->runnable_ns);
    if (row->untimed_wakes > 0) {
        memcpy(line->figures[1].text + strlen(line->figures[1].text), "+", sizeof "+");
        line->footnote = "+ and more after the wakes that have no logged time, such as a timer's";
    }
    line->figures[2] = count_if(stats->recorded.page_faults, row->page_faults.count);
    line->figures[3] = time_if(stats->recorded.page_faults, row->page_faults.total_ns);
}

static void describe_process(struct line *line, const struct stats *stats, const void *item,
                             const void *top)
{
    const struct process_stats *row = item;
    snprintf(line->title, sizeof line->title, "%" PRIu64 ":%s", row->process->pid,
             row->process->name->text);
    line->amount = row->cpu_ns;
    line->whole = ((const struct process_stats *)top)->cpu_ns;
    line->figures[0] = time_if(stats->recorded.switches, row->cpu_ns);
    line->figures[1] = short_count(row->threads);
    line->figures[2] = count_if(stats->recorded.page_faults, row->page_faults);
    line->figures[3] = time_if(stats->recorded.page_faults, row->page_fault_ns);
}

static void describe_slices(struct line *line, const struct stats *stats, const void *item,
                            const void *top)
{
    const struct slice_stats *row = item;
    const struct slice_stats *first = top;
    const enum role role = row->label->role;
    const bool has_length = row->slices.total_ns > 0;
    if (row->unfinished + row->began_before_trace > 0)
        line->footnote = "* some began before the trace or never ended, and count only in part";
    snprintf(line->title, sizeof line->title, "%s%s", row->label->name->text,
             line->footnote != NULL ? " *" : "");
    line->amount = row->slices.total_ns;
    line->whole = first->slices.total_ns;
    line->figures[0] = time_if(has_length, row->slices.total_ns);
    line->figures[1] = short_count(row->slices.count);
    line->figures[2] =
        time_if(has_length,
                role == ROLE_INTERRUPT ? row->slices.total_ns / row->slices.count : row->self_ns);
    line->figures[3] =
        time_if(has_length, role == ROLE_INTERRUPT ? row->slices.max_ns
                                                   : durations_percentile(&row->lengths, 99));
    if (role != ROLE_SYSCALL)
        return;
    line->figures[2] = line->figures[0];
    line->figures[0] = time_if(stats->recorded.switches, row->on_cpu_ns);
    if (stats->recorded.switches) {
        line->amount = row->on_cpu_ns;
        line->whole = first->on_cpu_ns;
    }
}

static void name_pair(struct line *line, const struct trace_process *from,
                      const struct trace_process *to)
{
    if (from == to)
        snprintf(line->title, sizeof line->title, "within %" PRIu64 ":%s", from->pid,
                 from->name->text);
    else
        snprintf(line->title, sizeof line->title, "%s > %s", from->name->text, to->name->text);
}

static void describe_call(struct line *line, const struct stats *stats, const void *item,
                          const void *top)
{
    (void)stats;
    const struct call_stats *row = item;
    name_pair(line, row->caller, row->server);
    const size_t used = strlen(line->title);
    if (row->method != NULL)
        snprintf(line->title + used, sizeof line->title - used, ": %s", row->method->name->text);
    line->amount = row->lengths.total_ns;
    line->whole = ((const struct call_stats *)top)->lengths.total_ns;
    line->figures[0] = format_time(row->lengths.total_ns);
    line->figures[1] = short_count(row->lengths.count);
    line->figures[2] = format_time(durations_percentile(&row->lengths, 50));
    line->figures[3] = format_time(durations_percentile(&row->lengths, 99));
}

// The wakeups between two groups of threads. Each side is one thread, unless it has its group.
struct folded_wakeups {
    struct waker_stats sum;
    const struct thread_group *wakers;
    const struct thread_group *woken;
};

static void name_side(char *text, size_t size, const struct trace_thread *thread,
                      const struct thread_group *group)
{
    if (group != NULL)
        snprintf(text, size, "%s (%s)", group->thread->text, group->process->text);
    else if (thread != NULL)
        snprintf(text, size, "%" PRIu64 ":%s", thread->tid, thread->name->text);
    else
        snprintf(text, size, "(no thread)");
}

static void describe_waker(struct line *line, const struct stats *stats, const void *item,
                           const void *top)
{
    (void)stats;
    const struct folded_wakeups *folded = item;
    const struct waker_stats *row = &folded->sum;
    char sides[2][sizeof line->title / 2 - sizeof " > "];
    name_side(sides[0], sizeof sides[0], row->waker, folded->wakers);
    name_side(sides[1], sizeof sides[1], row->woken, folded->woken);
    snprintf(line->title, sizeof line->title, "%s > %s", sides[0], sides[1]);
    line->amount = row->wakeups.total_ns;
    line->whole = ((const struct waker_stats *)top)->wakeups.total_ns;
    line->figures[0] = format_time(row->wakeups.total_ns);
    line->figures[1] = short_count(row->wakeups.count);
    line->figures[2] = format_time(row->wakeups.total_ns / row->wakeups.count);
    line->figures[3] = format_time(row->wakeups.max_ns);
}

static void describe_counter(struct line *line, const struct stats *stats, const void *item,
                             const void *top)
{
    (void)stats, (void)top;
    const struct counter_stats *row = item;
    const double values[] = {row->min, row->max, row->last};
    snprintf(line->title, sizeof line->title, "%s:%s:%" PRIu64, row->series->label->name->text,
             row->series->argument->text, row->series->id);
    line->figures[0] = short_count(row->samples);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        snprintf(line->figures[i + 1].text, sizeof line->figures[0].text,
                 values[i] > -1e4 && values[i] < 1e5 ? "%.5g" : "%.2e", values[i]);
}

static void describe_channel(struct line *line, const struct stats *stats, const void *item,
                             const void *top)
{
    (void)stats;
    const struct channel_stats *row = item;
    name_pair(line, row->sender, row->receiver);
    line->amount = row->messages.count;
    line->whole = ((const struct channel_stats *)top)->messages.count;
    line->figures[0] = short_count(row->messages.count);
    line->figures[1] = count_if(!row->lacks_sizes, row->bytes);
    line->figures[2] = format_time(row->messages.total_ns / row->messages.count);
    line->figures[3] = format_time(row->messages.max_ns);
}

static void describe_lock(struct line *line, const struct stats *stats, const void *item,
                          const void *top)
{
    (void)stats;
    const struct lock_stats *row = item;
    const struct lock *lock = &row->lock;
    if (lock->number != 0)
        snprintf(line->title, sizeof line->title, "0x%" PRIx64 " (%s)", lock->address,
                 lock->kind == LOCK_FUTEX ? row->process->name->text : lock_noun(lock->kind));
    else
        snprintf(line->title, sizeof line->title, "all kernel %s",
                 lock->kind == LOCK_MUTEX ? "mutexes" : "read-write locks");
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
    memset(bar, '#', (size_t)share(line->amount, line->whole, BAR_WIDTH));
    const bool needs_own_line = strlen(line->title) > NAME_WIDTH;
    if (needs_own_line)
        print(out, "%s\n", line->title);
    print_cell(out, needs_own_line ? "" : line->title, NAME_WIDTH);
    print(out, " %s", bar);
    for (size_t i = 0; i < FIGURES && line->figures[i].text[0] != '\0'; i++)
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
    const size_t shown = stats_rows_shown(stats, rows, table->max_rows);
    char title[MAX_TITLE];
    if (shown < rows->count) {
        snprintf(title, sizeof title, "%s (%zu of %s)", table->title, shown,
                 format_count(rows->count).text);
    }
    print(out, "\n%-*s", NAME_WIDTH + 1 + BAR_WIDTH, shown < rows->count ? title : table->title);
    for (size_t i = 0; i < FIGURES; i++)
        print(out, " %*s", FIGURE_WIDTH, table->headings[i]);
    print(out, "\n");
    const char *footnote = NULL;
    for (size_t i = 0; i < shown; i++) {
        struct line line = {.whole = 0};
        table->describe(&line, stats, rows->items[i], rows->items[0]);
        print_line(out, &line);
        footnote = line.footnote != NULL ? line.footnote : footnote;
    }
    if (footnote != NULL)
        print(out, "%s\n", footnote);
}

static void print_headline(struct printer *out, const struct stats *stats)
{
    print(out, "%s%s, %zu CPU%s, %s thread%s; %s", format_time(stats->duration_ns).text,
          stats->is_filtered ? " (filtered)" : "", stats->cpus.count,
          format_plural(stats->cpus.count), format_count(stats->threads.count).text,
          format_plural(stats->threads.count), stats->losses == 0 ? "complete" : "INCOMPLETE: ");
    print_losses(out, stats->losses);
    print(out, "\n");
}

// The kernel's other events mirror the tables above them.
static struct list list_own_slices(const struct stats *stats)
{
    struct list own = {0};
    for (size_t i = 0; i < stats->other_slices.count; i++) {
        struct slice_stats *row = stats->other_slices.items[i];
        const bool is_kernel =
            strncmp(row->label->category->text, FXT_KERNEL_PREFIX, strlen(FXT_KERNEL_PREFIX)) == 0;
        if (!stats->recorded.syscalls || (!is_kernel && row->label->role != ROLE_LOSS))
            list_add(&own, stats->trace->heap, row);
    }
    return own;
}

// A futex whose waits only ever time out is a thread's way to sleep.
static struct list list_contended_locks(const struct stats *stats)
{
    struct list contended = {0};
    for (size_t i = 0; i < stats->locks.count; i++) {
        struct lock_stats *row = stats->locks.items[i];
        if (row->timeouts == 0 || row->releases > 0)
            list_add(&contended, stats->trace->heap, row);
    }
    return contended;
}

static struct list fold_wakeups(const struct stats *stats)
{
    const struct thread_group *const *groups = thread_groups_find(stats->trace);
    struct list rows = {0};
    struct map by_groups;
    map_init(&by_groups, stats->trace->heap);
    for (size_t i = 0; i < stats->wakers.count; i++) {
        const struct waker_stats *pair = stats->wakers.items[i];
        const struct thread_group *wakers = pair->waker != NULL ? groups[pair->waker->index] : NULL;
        const struct thread_group *woken = groups[pair->woken->index];
        struct folded_wakeups *row = rows_find(
            &rows, &by_groups,
            join_words(wakers != NULL ? wakers->index : UINT32_MAX, woken->index), sizeof *row);
        struct time_sum *sum = &row->sum.wakeups;
        if (sum->count == 0)
            row->sum = (struct waker_stats){.waker = pair->waker, .woken = pair->woken};
        row->wakers = pair->waker != row->sum.waker ? wakers : row->wakers;
        row->woken = pair->woken != row->sum.woken ? woken : row->woken;
        *sum = (struct time_sum){sum->count + pair->wakeups.count,
                                 add_saturating(sum->total_ns, pair->wakeups.total_ns),
                                 max_u64(sum->max_ns, pair->wakeups.max_ns)};
    }
    return rows;
}

// The text has one row for each power of ten.
static void print_latency(struct printer *out, const struct latency *latency)
{
    const struct durations *all = &latency->all;
    const struct bucket_range used = histogram_used_buckets(&latency->histogram);
    if (all->count == 0)
        return;
    print(out, "\nWAKEUP LATENCY: median %s, p90 %s, p99 %s, max %s\n",
          format_time(durations_percentile(all, 50)).text,
          format_time(durations_percentile(all, 90)).text,
          format_time(durations_percentile(all, 99)).text, format_time(all->max_ns).text);
    for (size_t bucket = used.first; bucket < used.end;) {
        struct line line = {.whole = all->count};
        do
            line.amount += latency->histogram.counts[bucket];
        while (bucket++ % BUCKETS_PER_DECADE != 0);
        snprintf(line.title, sizeof line.title, "below %s",
                 format_time(histogram_bucket_end(bucket - 1)).text);
        line.figures[0] = format_share(line.amount, all->count);
        line.figures[1] = short_count(line.amount);
        print_line(out, &line);
    }
}

static void print_table_if_any(struct printer *out, const struct stats *stats,
                               const struct table *table, const struct list *rows)
{
    if (rows->count > 0)
        print_table(out, stats, table, rows);
}

void stats_print_text(struct printer *out, const struct stats *stats)
{
    static const struct table cpus = {
        "CPUS", {"load", "threads", "irqs", "runs"}, MAX_CPU_ROWS, describe_cpu};
    static const struct table processes = {"PROCESSES",
                                           {"on CPU", "threads", "faults", "in faults"},
                                           SHORT_TABLE_ROWS,
                                           describe_process};
    static const struct table threads = {
        "THREADS", {"on CPU", "runnable", "faults", "in faults"}, LONG_TABLE_ROWS, describe_thread};
    static const struct table syscalls = {
        "SYSCALLS", {"on CPU", "calls", "total", "p99"}, LONG_TABLE_ROWS, describe_slices};
    static const struct table irqs = {
        "INTERRUPTS", {"total", "count", "mean", "max"}, SHORT_TABLE_ROWS, describe_slices};
    static const struct table calls = {
        "CALLS", {"total", "calls", "median", "p99"}, SHORT_TABLE_ROWS, describe_call};
    static const struct table locks = {
        "LOCKS", {"waited", "waits", "threads", "max"}, SHORT_TABLE_ROWS, describe_lock};
    static const struct table wakers = {
        "WAKEUPS", {"delay", "count", "mean", "max"}, SHORT_TABLE_ROWS, describe_waker};
    static const struct table other_slices = {
        "OTHER SLICES", {"total", "count", "self", "p99"}, LONG_TABLE_ROWS, describe_slices};
    static const struct table counters = {
        "COUNTERS", {"samples", "min", "max", "last"}, LONG_TABLE_ROWS, describe_counter};
    const struct recorded *recorded = &stats->recorded;
    const struct table channels = {stats->channels_include_calls || stats->channels.count == 0
                                       ? "CHANNELS"
                                       : "CHANNELS, without calls",
                                   {"messages", "bytes", "avg queue", "max queue"},
                                   SHORT_TABLE_ROWS,
                                   describe_channel};

    print_headline(out, stats);
    stats_rank_cpus(stats, cpus.max_rows);
    if (recorded->switches || recorded->irqs)
        print_table(out, stats, &cpus, &stats->cpus);
    if (!recorded->switches)
        print_absence(out, stats, "CPU TIME");
    if (recorded->switches || recorded->page_faults) {
        print_table(out, stats, &processes, &stats->processes);
        print_table(out, stats, &threads, &stats->threads);
    }
    // By their whole time, idle waits would crowd out the work.
    if (recorded->switches)
        stats_rank_by_cpu_time(&stats->syscalls);
    print_table(out, stats, &syscalls, &stats->syscalls);
    print_table(out, stats, &irqs, &stats->irqs);
    print_table_if_any(out, stats, &calls, &stats->calls);
    if (recorded->channels && stats->channels.count == 0) {
        print(out, "\n%s: %s written and %s read, none of them joined\n", channels.title,
              format_count(stats->channel_writes).text, format_count(stats->channel_reads).text);
    } else {
        print_table(out, stats, &channels, &stats->channels);
    }
    const struct list contended = list_contended_locks(stats);
    if (contended.count == 0 && stats->locks.count > 0)
        print(out, "\n%s: only waits that timed out\n", locks.title);
    else
        print_table(out, stats, &locks, &contended);
    const struct list folded = fold_wakeups(stats);
    stats_rank_wakers(stats, &folded, wakers.max_rows);
    print_table_if_any(out, stats, &wakers, &folded);
    print_latency(out, stats->latency);
    const struct list own_slices = list_own_slices(stats);
    print_table_if_any(out, stats, &other_slices, &own_slices);
    print_table_if_any(out, stats, &counters, &stats->counters);
    print(out,
          "\nA bar shows the first figure: a CPU's load, or a share of the table's first row.\n");
}
