#include "analysis/diagnose/diagnosis_chart.h"

#include "analysis/diagnose/diagnosis_wording.h"
#include "analysis/rows.h"
#include "analysis/why/path_chart.h"
#include "analysis/why/wording.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_BARS = 5
};

// ---- Load ----

// A CPU that shows no run may have had one that never switched.
static void draw_cpu(struct page *page, const struct overview *overview, uint32_t cpu)
{
    uint8_t percents[STRIP_COLUMNS];
    struct cpu_load sum = {0};
    for (size_t i = 0; i < STRIP_COLUMNS; i++) {
        const struct cpu_load load = overview_load(overview, cpu, i);
        percents[i] = load.known_ns == 0 || load.has_loss
                          ? STRIP_UNKNOWN
                          : (uint8_t)wording_percent(load.busy_ns, load.known_ns);
        // Columns of whole nanoseconds can pass the end of a short window.
        if (i > 0 && overview->from_ns + i * overview->column_ns >= overview->to_ns)
            percents[i] = percents[i - 1];
        sum.busy_ns += load.busy_ns;
        sum.known_ns += load.known_ns;
    }
    char value[16] = "unknown";
    if (overview->has_runs[cpu] && sum.known_ns > 0)
        snprintf(value, sizeof value, "%u%%", wording_percent(sum.busy_ns, sum.known_ns));
    else
        memset(percents, STRIP_UNKNOWN, sizeof percents);
    print(chart_bar_name(page), "CPU %" PRIu32, cpu);
    chart_strip(page, percents, value);
}

void diagnosis_chart_load(struct page *page, const struct diagnosis *diagnosis, size_t marked)
{
    const struct overview *overview = diagnosis->why.overview;
    const uint64_t length_ns = overview->to_ns - overview->from_ns;
    chart_begin_bars(page, "load");
    for (uint32_t cpu = 0; cpu < overview->cpus; cpu++)
        draw_cpu(page, overview, cpu);
    for (size_t i = 0; i < marked; i++) {
        const struct operation *worst =
            &((const struct finding *)diagnosis->findings.items[i])->worst.operation;
        const uint64_t from_ns = subtract_saturating(worst->start_ns, overview->from_ns);
        const uint64_t to_ns =
            subtract_saturating(worst->start_ns + worst->duration_ns, overview->from_ns);
        chart_bar_name(page);
        page_markup(page, "<a href=\"#cost-%zu\">cost %zu</a>", i + 1, i + 1);
        chart_moment(page,
                     (struct span){chart_share(from_ns, length_ns), chart_share(to_ns, length_ns)},
                     format_time(worst->duration_ns).text);
    }
    const uint64_t offset_ns =
        subtract_saturating(overview->from_ns, overview->trace->extent.first_ns);
    struct formatted ticks[] = {format_time(offset_ns), {""}, {""}};
    for (size_t i = 1; i < COUNT_OF(ticks); i++)
        snprintf(ticks[i].text, sizeof ticks[i].text, "%s%.30s", offset_ns > 0 ? "+" : "",
                 format_time(i == 1 ? length_ns / 2 : length_ns).text);
    chart_axis_row(page, (const char *const[]){ticks[0].text, ticks[1].text, ticks[2].text});
    chart_end(page);
    chart_begin_legend(page);
    chart_key(page, (struct paint){"running", false}, "busy");
    chart_key(page, (struct paint){"unknown", false}, "not recorded");
    if (marked > 0)
        chart_key(page, (struct paint){"new", false}, "the operation that lost most to that cost");
    chart_end(page);
}

// ---- Victims and culprits ----

static struct phrase culprit_phrase(const struct culprit *culprit)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*s, %s", 2 * TASK_MAX_NAME + 3,
             wording_group(culprit->group).text, wording_verb(culprit->state));
    return phrase;
}

void diagnosis_chart_victims(struct page *page, const struct finding *finding)
{
    uint64_t rest_ns = 0;
    chart_begin_bars(page, "victims");
    for (size_t i = 0; i < finding->victims.count; i++) {
        const struct victim *victim = finding->victims.items[i];
        if (i >= MOST_BARS) {
            rest_ns += victim->duration_ns;
            continue;
        }
        chart_bar_name(page);
        print(page_label(page), "%s \xc3\x97 %s on %s", format_count(victim->count).text,
              victim->label->name->text, wording_group(victim->group).text);
        path_chart_share(page, victim->duration_ns, finding->duration_ns,
                         (struct paint){"plain", false});
    }
    path_chart_rest(page, finding->victims.count, MOST_BARS, rest_ns, finding->duration_ns);
    chart_end(page);
}

void diagnosis_chart_culprits(struct page *page, const struct finding *finding)
{
    const bool is_inferred = diagnosis_is_inferred(finding);
    uint64_t rest_ns = 0;
    chart_begin_bars(page, "culprits");
    if (finding->unfollowed_ns > 0) {
        print_text(chart_bar_name(page), WORDING_UNNAMED_HOLDERS);
        path_chart_share(page, finding->unfollowed_ns, finding->duration_ns,
                         (struct paint){"unknown", false});
    }
    for (size_t i = 0; i < finding->culprits.count; i++) {
        const struct culprit *culprit = finding->culprits.items[i];
        if (i >= MOST_BARS) {
            rest_ns += culprit->duration_ns;
            continue;
        }
        chart_bar_name(page);
        print_text(page_label(page), culprit_phrase(culprit).text);
        path_chart_share(page, culprit->duration_ns, finding->duration_ns,
                         (struct paint){wording_state(culprit->state), is_inferred});
    }
    path_chart_rest(page, finding->culprits.count, MOST_BARS, rest_ns, finding->duration_ns);
    chart_end(page);
    if (diagnosis_blames_idle_cpu(finding))
        page_markup(page, "<p>There was " WORDING_IDLE_CPU ".</p>\n");
}

// ---- Flames ----

// So no level has more boxes than there are ranked findings.
static bool is_wide_enough(const struct diagnosis *diagnosis, uint64_t ns)
{
    return ns > diagnosis->total_ns / DIAGNOSIS_RANKED_FINDINGS;
}

static void open_flame(struct page *page, struct paint paint, const char *name, uint64_t ns,
                       uint64_t parent_ns)
{
    chart_open_flame(page, chart_share(ns, parent_ns), paint, name, format_time(ns).text);
}

static void draw_remainder(struct page *page, const char *name, uint64_t ns, uint64_t parent_ns)
{
    if (ns == 0)
        return;
    open_flame(page, (struct paint){"rest", false}, name, ns, parent_ns);
    chart_close_flame(page);
}

static int compare_parts(const void *left, const void *right)
{
    const struct culprit *a = &((const struct culprit_part *)row_at(left))->culprit;
    const struct culprit *b = &((const struct culprit_part *)row_at(right))->culprit;
    return diagnosis_order_culprits(a, b);
}

static void draw_operation(struct page *page, const struct diagnosis *diagnosis,
                           const struct finding *finding, const struct victim *victims)
{
    uint64_t rest_ns = victims->duration_ns;
    open_flame(page, (struct paint){"operation", false}, victims->label->name->text,
               victims->duration_ns, finding->duration_ns);
    for (size_t i = 0; i < finding->parts.count; i++) {
        const struct culprit_part *part = finding->parts.items[i];
        if (part->label != victims->label || !is_wide_enough(diagnosis, part->culprit.duration_ns))
            continue;
        open_flame(
            page,
            (struct paint){wording_state(part->culprit.state), diagnosis_is_inferred(finding)},
            culprit_phrase(&part->culprit).text, part->culprit.duration_ns, victims->duration_ns);
        chart_close_flame(page);
        rest_ns -= part->culprit.duration_ns;
    }
    draw_remainder(page, finding->parts.count > 0 ? "smaller or unknown" : "no known thread",
                   rest_ns, victims->duration_ns);
    chart_close_flame(page);
}

static void draw_bottleneck(struct page *page, const struct diagnosis *diagnosis,
                            const struct finding *finding)
{
    const struct list names =
        diagnosis_victims_by_name(diagnosis->why.trace->heap, &finding->victims);
    uint64_t rest_ns = finding->duration_ns;
    rows_sort(&finding->parts, compare_parts);
    open_flame(page,
               (struct paint){finding->bottleneck->kind == BOTTLENECK_UNKNOWN ? "unknown" : "cost",
                              diagnosis_is_inferred(finding)},
               wording_bottleneck(finding->bottleneck).text, finding->duration_ns,
               diagnosis->total_ns);
    for (size_t i = 0; i < names.count; i++) {
        const struct victim *victims = &((const struct named_victims *)names.items[i])->sum;
        if (!is_wide_enough(diagnosis, victims->duration_ns))
            break;
        draw_operation(page, diagnosis, finding, victims);
        rest_ns -= victims->duration_ns;
    }
    draw_remainder(page, "smaller ones", rest_ns, finding->duration_ns);
    chart_close_flame(page);
}

void diagnosis_chart_flames(struct page *page, const struct diagnosis *diagnosis)
{
    uint64_t rest_ns = diagnosis->total_ns;
    chart_begin_flames(page);
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        if (!is_wide_enough(diagnosis, finding->duration_ns))
            break;
        draw_bottleneck(page, diagnosis, finding);
        rest_ns = subtract_saturating(rest_ns, finding->duration_ns);
    }
    draw_remainder(page, "smaller ones", rest_ns, diagnosis->total_ns);
    chart_end(page);
}
