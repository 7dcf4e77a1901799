#include "analysis/diagnose/diagnosis_wording.h"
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

static void print_victims(struct printer *out, const struct why *why, const struct finding *finding)
{
    const struct list rows = diagnosis_victims_by_name(why->trace->heap, &finding->victims);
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
    // The other kinds have their culprit in their title.
    const bool lists_culprits = is_lock || finding->bottleneck->kind == BOTTLENECK_HANG;
    size_t row = 0;
    for (; row < finding->culprits.count && lists_culprits; row++) {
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
        print(out, "%9s  " WORDING_UNNAMED_HOLDERS "\n", format_time(finding->unfollowed_ns).text);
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
    print(out, "\n%zu. ", index + 1);
    diagnosis_print_title(out, diagnosis, finding);
    print(out, "\n");
    print_victims(out, &diagnosis->why, finding);
    print_culprits(out, &diagnosis->why, finding);
    if (diagnosis_blames_idle_cpu(finding)) {
        print_heading(out, "caused by", 0);
        print(out, "%9s  " WORDING_IDLE_CPU "\n", "");
    }
    print_heading(out, "worst", 0);
    print(out, "%9s  ", format_time(finding->worst_ns).text);
    wording_print_command(out, &diagnosis->why, worst, NULL);
    print(out, "\n");
}

void diagnosis_print_text(struct printer *out, const struct diagnosis *diagnosis)
{
    if (diagnosis->findings.count == 0) {
        diagnosis_print_doubts(out, diagnosis);
        wording_print_nothing(out, &diagnosis->why);
        return;
    }
    diagnosis_print_extent(out, diagnosis);
    print(out, " The largest costs:\n");
    const size_t shown = diagnosis_worth_showing(diagnosis);
    for (size_t i = 0; i < shown; i++)
        print_finding(out, diagnosis, i);
    print(out, "\n");
    diagnosis_print_rest(out, diagnosis);
    print(out, "Each command explains the operation that lost most to that cost.\n");
    diagnosis_print_doubts(out, diagnosis);
}
