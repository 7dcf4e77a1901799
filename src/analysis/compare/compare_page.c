#include "analysis/compare/compare.h"

#include "analysis/compare/compare_wording.h"
#include "analysis/page/charts.h"

#include <inttypes.h>

enum {
    MOST_OLD_BARS = 6, // more runs are drawn as their range
    MOST_LISTED = 20,
};

struct bar_scale {
    struct page *page;
    const struct figure_change *change;
    uint64_t longest;
};

static void draw_bar(const struct bar_scale *scale, uint64_t value, const char *kind)
{
    chart_bar(scale->page, chart_share(value, scale->longest),
              (struct paint){kind, scale->change->is_inferred},
              compare_amount(scale->change->figure, value).text);
}

static void name_run(struct page *page, const char *role, const char *file)
{
    chart_bar_name(page);
    page_markup(page, "<b>%s</b> ", role);
    page_print_file(page_label(page), file);
}

// Without the folders that all the runs share.
static const char *short_name(const struct comparison *comparison, size_t run)
{
    const char *file = comparison->runs[run].file;
    size_t shared = 0;
    for (const char *slash = strchr(file, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        const size_t length = (size_t)(slash - file) + 1;
        for (size_t i = 0; i < comparison->run_count; i++) {
            if (strncmp(comparison->runs[i].file, file, length) != 0)
                return file + shared;
        }
        shared = length;
    }
    return file + shared;
}

static void draw_old_runs(const struct bar_scale *scale, const struct comparison *comparison)
{
    const struct figure_change *change = scale->change;
    const struct figure *figure = change->figure;
    const size_t runs = comparison->run_count - 1;
    if (runs > MOST_OLD_BARS) {
        const char *const names[] = {"lowest", "median", "highest"};
        const uint64_t values[] = {change->old_min, change->old_value, change->old_max};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            name_run(scale->page, "OLD", names[i]);
            draw_bar(scale, values[i], "plain");
        }
        return;
    }
    for (size_t run = 0, next = 0; run < runs; run++) {
        name_run(scale->page, "OLD", short_name(comparison, run));
        if (next < figure->old_runs && figure->old[next].run == run)
            draw_bar(scale, reading_value(&figure->old[next++], change->is_inferred), "plain");
        else if (metric_is_zero_if_missing(figure->gauge->metric))
            draw_bar(scale, 0, "plain");
        else if (!metric_is_sum(figure->gauge->metric))
            chart_bar(scale->page, 0, (struct paint){"plain", false}, "no figure");
        else
            chart_bar(scale->page, 1, (struct paint){"unknown", false}, "not known");
    }
}

static void draw_runs(struct page *page, const struct comparison *comparison,
                      const struct figure_change *change)
{
    const bool is_rise = change->new_value > change->old_value;
    const struct bar_scale scale = {page, change, max_u64(change->old_max, change->new_value)};
    chart_begin_bars(page, "runs");
    draw_old_runs(&scale, comparison);
    name_run(page, "NEW", short_name(comparison, comparison->run_count - 1));
    draw_bar(&scale, change->new_value, is_rise ? "new" : "running");
    if (is_rise) {
        print(chart_bar_name(page), "The limit, by the threshold and a noise floor of %s",
              compare_amount(change->figure, change->floor).text);
        draw_bar(&scale, change->limit, "limit");
    }
    chart_end(page);
}

static void show_rest(struct page *page, size_t count, uint64_t shown)
{
    if (count > shown)
        page_markup(page, "<p class=\"note\">And %s more.</p>\n", format_count(count - shown).text);
}

static void show_changes(struct page *page, const struct comparison *comparison,
                         const struct list *changes, const char *heading)
{
    if (changes->count > 0)
        page_heading(page, heading);
    for (size_t i = 0; i < min_u64(changes->count, comparison->max_rows); i++) {
        const struct figure_change *change = changes->items[i];
        if (i == 1 && change->why != NULL)
            page_heading(page, "Also worse, perhaps as its effects");
        page_markup(page, "<section>\n<h3>");
        compare_print_change(&page->text, change);
        page_markup(page, "</h3>\n");
        draw_runs(page, comparison, change);
        if (change->why != NULL) {
            print_text(page_begin_command(page), change->why);
            page_end_command(page);
        }
        page_markup(page, "</section>\n");
    }
    show_rest(page, changes->count, comparison->max_rows);
}

static void show_blind_spots(struct page *page, const struct list *spots)
{
    if (spots->count == 0)
        return;
    page_heading(page, "Not compared, or not in full");
    page_markup(page, "<ul class=\"not-compared\">\n");
    for (size_t i = 0; i < spots->count; i++) {
        const struct blind_spot *spot = spots->items[i];
        page_markup(page, "<li><b>");
        compare_print_metrics(&page->text, spot);
        page_markup(page, ":</b> ");
        print_text(&page->text, spot->reason);
        page_markup(page, ".</li>\n");
    }
    page_markup(page, "</ul>\n");
}

static void show_threads(struct page *page, const struct list *threads, const char *heading,
                         uint64_t most)
{
    if (threads->count == 0)
        return;
    page_heading(page, heading);
    page_markup(page, "<ul>\n");
    for (size_t i = 0; i < min_u64(threads->count, most); i++) {
        const struct named_thread *thread = threads->items[i];
        page_markup(page, "<li>");
        print(&page->text, "%s/%s", thread->process->text, thread->name->text);
        page_markup(page, "</li>\n");
    }
    page_markup(page, "</ul>\n");
    show_rest(page, threads->count, most);
}

static void show_run(struct page *page, const struct compared_run *run, const char *role)
{
    page_markup(page, "<li><b>%s</b> ", role);
    page_print_file(&page->text, run->file);
    print(&page->text, ": %s", format_time(run->duration_ns).text);
    if (run->cpus > 0)
        print(&page->text, " on %" PRIu32 " CPU%s", run->cpus, format_plural(run->cpus));
    if (run->stalls.total_ns > 0)
        print(&page->text, ", which stalled for %s in all", format_time(run->stalls.total_ns).text);
    if (run->loss != NULL)
        print(&page->text, "; it lost data (%s)", run->loss);
    page_markup(page, ".</li>\n");
}

static void show_runs(struct page *page, const struct comparison *comparison)
{
    const size_t old_runs = comparison->run_count - 1;
    page_heading(page, "The runs");
    page_markup(page, "<ul>\n");
    show_run(page, comparison_new_run(comparison), "NEW");
    for (size_t i = 0; i < min_size(old_runs, MOST_LISTED); i++)
        show_run(page, &comparison->runs[i], "OLD");
    page_markup(page, "</ul>\n");
    show_rest(page, old_runs, MOST_LISTED);
}

void compare_print_page(struct printer *out, const struct comparison *comparison)
{
    const struct compare_verdict verdict = compare_verdict(comparison);
    struct page page;
    page_begin(&page, out, "--compare", comparison->choices, comparison_new_run(comparison)->file);
    page_markup(&page, "<h1>");
    if (verdict.error != NULL) {
        print(&page.text, "No verdict: %s.", verdict.error);
        page_markup(&page, "</h1>\n");
    } else {
        compare_print_headline(&page.text, comparison);
        page_markup(&page, "</h1>\n<p>");
        compare_print_extent(&page.text, comparison);
        page_markup(&page, "</p>\n");
    }
    page_markup(&page, "<p class=\"doubts\">");
    for (size_t i = 0; i < verdict.warnings->count; i++)
        print(&page.text, "%s.\n", verdict.warnings->list[i]->warning.message);
    page_markup(&page, "</p>\n");
    show_changes(&page, comparison, &comparison->findings, "The likeliest cause");
    show_changes(&page, comparison, &comparison->improvements, "Better");
    show_blind_spots(&page, &comparison->not_compared);
    show_threads(&page, &comparison->new_threads, "New threads", comparison->max_rows);
    show_threads(&page, &comparison->vanished_threads, "Vanished threads", comparison->max_rows);
    show_runs(&page, comparison);
    page_end(&page);
}
