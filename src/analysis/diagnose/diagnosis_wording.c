#include "analysis/diagnose/diagnosis_wording.h"

#include "analysis/rows.h"
#include "analysis/why/wording.h"

static int compare_named(const void *left, const void *right)
{
    const struct victim *a = row_at(left);
    const struct victim *b = row_at(right);
    return or_else(ascending(b->duration_ns, a->duration_ns),
                   strcmp(a->label->name->text, b->label->name->text));
}

struct list diagnosis_victims_by_name(struct heap *heap, const struct list *victims)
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

size_t diagnosis_worth_showing(const struct diagnosis *diagnosis)
{
    const bool has_top = diagnosis->why.trace->selection.options->has_top;
    size_t count = 0;
    for (; count < diagnosis->shown; count++) {
        const struct finding *finding = diagnosis->findings.items[count];
        if (count > 0 && finding->duration_ns < diagnosis->total_ns / 100 && !has_top)
            break;
    }
    return count;
}

void diagnosis_print_extent(struct printer *out, const struct diagnosis *diagnosis)
{
    const struct operations *operations = &diagnosis->why.operations;
    if (operations->count > 0)
        print(out, "%s operation%s%s", format_count(operations->count).text,
              format_plural(operations->count), operations->cpu_waits > 0 ? " and " : "");
    if (operations->cpu_waits > 0)
        print(out, "%s wait%s for a CPU", format_count(operations->cpu_waits).text,
              format_plural(operations->cpu_waits));
    print(out, " took %s or more, %s in all.", format_time(operations->least_ns).text,
          format_time(diagnosis->total_ns).text);
}

void diagnosis_print_title(struct printer *out, const struct diagnosis *diagnosis,
                           const struct finding *finding)
{
    print(out, "%s (%u%%) went to %s%s", format_time(finding->duration_ns).text,
          wording_percent(finding->duration_ns, diagnosis->total_ns),
          wording_bottleneck(finding->bottleneck).text,
          diagnosis_is_inferred(finding) ? " (by inferred wakes)" : "");
}

void diagnosis_print_rest(struct printer *out, const struct diagnosis *diagnosis)
{
    const size_t shown = diagnosis_worth_showing(diagnosis);
    const size_t rest = diagnosis->findings.count - shown;
    uint64_t rest_ns = diagnosis->total_ns;
    for (size_t i = 0; i < shown; i++)
        rest_ns = subtract_saturating(
            rest_ns, ((const struct finding *)diagnosis->findings.items[i])->duration_ns);
    if (rest > 0)
        print(out, "%s smaller cost%s took %s; --top 0 shows all.\n", format_count(rest).text,
              format_plural(rest), format_time(rest_ns).text);
}

void diagnosis_print_doubts(struct printer *out, const struct diagnosis *diagnosis)
{
    const struct why *why = &diagnosis->why;
    if (why->losses != 0) {
        print(out, "The trace is incomplete (");
        print_losses(out, why->losses);
        print(out, "), so it may hide other costs.\n");
    }
    wording_print_missing_groups(out, why);
}
