#include "analysis/diagnose/diagnosis.h"

#include "analysis/rows.h"
#include "analysis/why/wording.h"

enum {
    SHOWN_PARTIES = 2, // victims of a finding, and culprits
    HEADING_WIDTH = 14,
};

static void print_heading(struct printer *out, const char *heading, size_t row)
{
    print(out, "   %-*s", HEADING_WIDTH - 3, row == 0 ? heading : "");
}

// Small ones would only crowd the screen.
static bool is_worth_a_row(const struct finding *finding, size_t row, uint64_t ns)
{
    return row == 0 || (row < SHOWN_PARTIES && ns >= finding->duration_ns / 10);
}

// The victims of one name, whose group is that of the largest.
struct named_victims {
    struct victim sum;
    size_t groups;
};

static int compare_named(const void *left, const void *right)
{
    const struct victim *a = row_at(left);
    const struct victim *b = row_at(right);
    return or_else(ascending(b->duration_ns, a->duration_ns),
                   strcmp(a->label->name->text, b->label->name->text));
}

static struct list sum_by_name(struct heap *heap, const struct list *victims)
{
    struct list rows = {0};
    struct map by_label;
    map_init(&by_label, heap);
    for (size_t i = 0; i < victims->count; i++) {
        const struct victim *victim = victims->items[i];
        struct named_victims *row = rows_find(&rows, &by_label, victim->label->index, sizeof *row);
        if (row->groups++ == 0)
            row->sum = (struct victim){.group = victim->group, .label = victim->label};
        row->sum.count += victim->count;
        row->sum.duration_ns += victim->duration_ns;
    }
    rows_sort(&rows, compare_named);
    return rows;
}

static void print_victims(struct printer *out, const struct why *why, const struct finding *finding)
{
    const struct list rows = sum_by_name(why->trace->heap, &finding->victims);
    for (size_t i = 0; i < rows.count; i++) {
        const struct named_victims *row = rows.items[i];
        const struct victim *sum = &row->sum;
        if (!is_worth_a_row(finding, i, sum->duration_ns))
            break;
        print_heading(out, "suffered", i);
        print(out, "%9s  %s %s, %s %s\n", format_time(sum->duration_ns).text,
              format_count(sum->count).text,
              sum->label == why->operations.cpu_wait && sum->count > 1 ? "waits for a CPU"
                                                                       : sum->label->name->text,
              row->groups > 1 ? "most of all on" : "on", wording_group(sum->group).text);
    }
}

static void print_culprits(struct printer *out, const struct why *why,
                           const struct finding *finding)
{
    const bool is_lock = finding->bottleneck->kind == BOTTLENECK_LOCK;
    size_t row = 0;
    // The other kinds have their culprit in their title.
    for (; row < finding->culprits.count && finding->bottleneck->kind <= BOTTLENECK_LOCK; row++) {
        const struct culprit *culprit = finding->culprits.items[row];
        if (!is_worth_a_row(finding, row, culprit->duration_ns) ||
            culprit->duration_ns < finding->unfollowed_ns / 10)
            break;
        print_heading(out, is_lock ? "caused by" : "meanwhile", row);
        print(out, "%9s  %s, %s\n", format_time(culprit->duration_ns).text,
              wording_group(culprit->group).text,
              wording_doing(why->trace, &(struct link){.state = culprit->state}).text);
    }
    if (finding->unfollowed_ns > 0 && is_worth_a_row(finding, row != 0, finding->unfollowed_ns)) {
        print_heading(out, "caused by", row);
        print(out, "%9s  holders that the trace does not name\n",
              format_time(finding->unfollowed_ns).text);
    }
    if (finding->inverted_ns >= finding->duration_ns / 10 && finding->inverted_ns > 0) {
        print_heading(out, "inverted", 0);
        print(out, "%9s  a thread of lower priority held up one of higher priority\n",
              format_time(finding->inverted_ns).text);
    }
}

static void print_finding(struct printer *out, const struct diagnosis *diagnosis, size_t index)
{
    const struct finding *finding = diagnosis->findings.items[index];
    const struct operation *worst = &finding->worst.operation;
    print(out, "\n%zu. %s (%u%%) went to %s%s\n", index + 1, format_time(finding->duration_ns).text,
          wording_percent(finding->duration_ns, diagnosis->total_ns),
          wording_bottleneck(finding->bottleneck).text,
          finding->inferred_ns > finding->duration_ns / 2 ? " (by inferred wakes)" : "");
    print_victims(out, &diagnosis->why, finding);
    print_culprits(out, &diagnosis->why, finding);
    if (finding->bottleneck->kind == BOTTLENECK_CPU && finding->bottleneck->group == NULL) {
        print_heading(out, "caused by", 0);
        print(out, "%9s  no thread: the CPU was slow to wake, as when a host stalls it\n", "");
    }
    print_heading(out, "worst", 0);
    print(out, "%9s  ", format_time(finding->worst_ns).text);
    wording_print_command(out, &diagnosis->why, worst, NULL);
    print(out, "\n");
}

static void print_headline(struct printer *out, const struct diagnosis *diagnosis)
{
    const struct operations *operations = &diagnosis->why.operations;
    if (operations->count > 0)
        print(out, "%s operation%s%s", format_count(operations->count).text,
              format_plural(operations->count), operations->cpu_waits > 0 ? " and " : "");
    if (operations->cpu_waits > 0)
        print(out, "%s wait%s for a CPU", format_count(operations->cpu_waits).text,
              format_plural(operations->cpu_waits));
    print(out, " took %s or more, %s in all. The largest costs:\n",
          format_time(operations->least_ns).text, format_time(diagnosis->total_ns).text);
}

static void print_doubts(struct printer *out, const struct diagnosis *diagnosis)
{
    const struct why *why = &diagnosis->why;
    if (diagnosis->losses != 0) {
        print(out, "The trace is incomplete (");
        print_losses(out, diagnosis->losses);
        print(out, "), so it may hide other costs.\n");
    }
    if (!why->trace->has_switches)
        print(out, WORDING_NO_SWITCHES);
    else if (why->wakers.may_be_interrupts && !why->wakers.has_arrows)
        print(out, "A thread's wake cannot be told from an interrupt's: record kernel:irq too.\n");
}

void diagnosis_print_text(struct printer *out, const struct diagnosis *diagnosis)
{
    const size_t count = diagnosis->findings.count;
    if (count == 0) {
        print_doubts(out, diagnosis);
        wording_print_nothing(out, &diagnosis->why);
        return;
    }
    print_headline(out, diagnosis);
    uint64_t rest_ns = diagnosis->total_ns;
    size_t shown = 0;
    // Unless they are asked for, those under a hundredth are left to the last line.
    for (; shown < diagnosis->shown; shown++) {
        const struct finding *finding = diagnosis->findings.items[shown];
        if (shown > 0 && finding->duration_ns < diagnosis->total_ns / 100 &&
            !diagnosis->why.trace->selection.options->has_top)
            break;
        print_finding(out, diagnosis, shown);
        rest_ns = subtract_saturating(rest_ns, finding->duration_ns);
    }
    print(out, "\n");
    if (shown < count)
        print(out, "%s smaller cost%s took %s; --top 0 shows all.\n",
              format_count(count - shown).text, format_plural(count - shown),
              format_time(rest_ns).text);
    print(out, "Each command explains the operation that lost most to that cost.\n");
    print_doubts(out, diagnosis);
}
