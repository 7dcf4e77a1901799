#include "analysis/command.h"
#include "analysis/diagnose/diagnosis_chart.h"
#include "analysis/diagnose/diagnosis_wording.h"
#include "analysis/why/answer_text.h"
#include "analysis/why/path_chart.h"
#include "analysis/why/path_lanes.h"
#include "analysis/why/wording.h"

#include <inttypes.h>

enum {
    SHOWN_CAUSES = 3
};

static void show_summary(struct page *page, const struct diagnosis *diagnosis, size_t shown)
{
    const struct finding *first = diagnosis->findings.items[0];
    page_markup(page, "<h1>");
    diagnosis_print_title(&page->text, diagnosis, first);
    page_markup(page, ".</h1>\n<p class=\"lead\">At its worst, ");
    answer_print_headline(&page->text, &diagnosis->why, &first->worst_case->path);
    page_markup(page, "</p>\n<p>");
    diagnosis_print_extent(&page->text, diagnosis);
    page_markup(page, " The largest costs:</p>\n");
    chart_begin_bars(page, "costs");
    for (size_t i = 0; i < shown; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        chart_bar_name(page);
        page_markup(page, "<a href=\"#cost-%zu\">%zu. ", i + 1, i + 1);
        print_text(page_label(page), wording_bottleneck(finding->bottleneck).text);
        page_markup(page, "</a>%s", diagnosis_is_inferred(finding) ? " (inferred)" : "");
        path_chart_share(
            page, finding->duration_ns, diagnosis->total_ns,
            (struct paint){finding->bottleneck->kind == BOTTLENECK_UNKNOWN ? "unknown" : "new",
                           diagnosis_is_inferred(finding)});
    }
    chart_end(page);
    page_markup(page, "<p class=\"note\">");
    diagnosis_print_rest(&page->text, diagnosis);
    page_markup(page, "</p>\n");
}

static void show_load(struct page *page, const struct diagnosis *diagnosis, size_t shown)
{
    const struct trace *trace = diagnosis->why.trace;
    page_heading(page, "Load on each CPU, from all threads");
    if (!trace->has_switches) {
        page_note(page, "It is not known, since the trace has no context switches.");
        return;
    }
    diagnosis_chart_load(page, diagnosis, shown);
    if (diagnosis->why.overview->cpus < diagnosis->why.overview->all_cpus)
        page_markup(page, "<p class=\"note\">These are the first of %" PRIu32 " CPUs.</p>\n",
                    diagnosis->why.overview->all_cpus);
}

static void show_finding(struct page *page, const struct diagnosis *diagnosis, size_t index)
{
    const struct why *why = &diagnosis->why;
    const struct finding *finding = diagnosis->findings.items[index];
    const struct worst_case *worst = finding->worst_case;
    page_markup(page, "<section id=\"cost-%zu\">\n<h3>%zu. ", index + 1, index + 1);
    diagnosis_print_title(&page->text, diagnosis, finding);
    page_markup(page, "</h3>\n<div class=\"pair\"><div><h4>Who suffered</h4>\n");
    diagnosis_chart_victims(page, finding);
    page_markup(page, "</div><div><h4>%s</h4>\n",
                finding->bottleneck->kind == BOTTLENECK_HANG      ? "Meanwhile"
                : finding->bottleneck->kind == BOTTLENECK_UNKNOWN ? "Whom the trace does not show"
                                                                  : "Who caused it");
    diagnosis_chart_culprits(page, finding);
    if (finding->inferred_ns > 0)
        page_markup(page,
                    "<p class=\"doubts\">%s of this is inferred: the kernel did not log who "
                    "woke a thread, or records were lost.</p>\n",
                    format_time(finding->inferred_ns).text);
    page_markup(
        page,
        "</div></div>\n<details open><summary>Its worst case lost %s to it</summary>\n<p>In all, ",
        format_time(finding->worst_ns).text);
    answer_print_headline(&page->text, why, &worst->path);
    page_markup(page, "</p>\n");
    path_lanes_draw(page, &worst->path, &worst->sketch);
    path_chart_causes(page, why->trace, &worst->path, SHOWN_CAUSES);
    page_markup(page, "</details>\n");
    wording_print_command(page_begin_command(page), why, &finding->worst.operation, NULL);
    page_end_command(page);
    page_markup(page, "</section>\n");
}

static void show_latencies(struct page *page, const struct overview *overview)
{
    const struct histogram *latencies = overview_latencies(overview);
    page_heading(page, "Wakeup latency");
    if (histogram_used_buckets(latencies).end == 0) {
        page_note(page, "It is not known, since the trace shows no wakeup of these threads.");
        return;
    }
    page_note(page, overview->trace->selection.has_names
                        ? "How often the chosen threads waited how long for a CPU, once woken."
                        : "How often threads waited how long for a CPU, once woken.");
    chart_histogram(page, "latency", latencies, HISTOGRAM_BUCKETS, "");
}

void diagnosis_print_page(struct printer *out, const struct diagnosis *diagnosis)
{
    const size_t shown = diagnosis_worth_showing(diagnosis);
    struct page page;
    const struct trace *trace = diagnosis->why.trace;
    page_begin(&page, out, "--diagnose", command_choices(trace->heap, trace->selection.options),
               diagnosis->why.file);
    if (shown > 0) {
        show_summary(&page, diagnosis, shown);
    } else {
        page_markup(&page, "<h1>No slow operation was found.</h1>\n<p class=\"advice\">");
        wording_print_nothing(&page.text, &diagnosis->why);
        page_markup(&page, "</p>\n");
    }
    page_markup(&page, "<p class=\"doubts\">");
    diagnosis_print_doubts(&page.text, diagnosis);
    page_markup(&page, "</p>\n");
    show_load(&page, diagnosis, shown);
    if (shown > 0) {
        page_heading(&page, "The costs, one by one");
        for (size_t i = 0; i < shown; i++)
            show_finding(&page, diagnosis, i);
        page_heading(&page, "Where the slow time went");
        page_note(&page,
                  "From the top: each cost, the operations that paid it, and who caused that.");
        diagnosis_chart_flames(&page, diagnosis);
    }
    show_latencies(&page, diagnosis->why.overview);
    page_end(&page);
}
