#include "analysis/command.h"
#include "analysis/why/answer_text.h"
#include "analysis/why/path_chart.h"
#include "analysis/why/path_lanes.h"
#include "analysis/why/wording.h"

static void add_length(void *histogram, uint64_t ns)
{
    histogram_add(histogram, ns);
}

static void show_peers(struct page *page, const struct operation *operation)
{
    const struct durations *lengths = &operation->peers->lengths;
    const size_t own = histogram_bucket_of(operation->duration_ns);
    struct histogram histogram = {{0}};
    page_heading(page, "Among the others of its name");
    durations_each(lengths, add_length, &histogram);
    // Only those that were logged whole are its peers.
    histogram.counts[own] += (operation->marks & OPERATION_PARTIAL) != 0;
    if (lengths->count + ((operation->marks & OPERATION_PARTIAL) != 0) < 2)
        page_note(page, "The trace has no other on that thread to hold it against.");
    else
        chart_histogram(page, "peers", &histogram, own, "&larr;&nbsp;this");
}

static void show_path(struct page *page, const struct why *why)
{
    const struct path *path = &why->path;
    page_markup(page, "<h1>");
    answer_print_headline(&page->text, why, path);
    page_markup(page, "</h1>\n<p>");
    answer_print_setting(&page->text, path);
    page_markup(page, "</p>\n");
    if (why->losses != 0) {
        page_markup(page, "<p class=\"doubts\">The trace is incomplete (");
        print_losses(&page->text, why->losses);
        page_markup(page, "), so a slower operation may be missing.</p>\n");
    }
    page_heading(page, "Who held it up, moment by moment");
    path_lanes_draw(page, path, &why->sketch);
    page_markup(page, "<div class=\"pair\"><div>\n");
    page_heading(page, "Causes");
    path_chart_causes(page, why->trace, path, why->top);
    page_markup(page, "</div><div>\n");
    if (path->operation.kind < OPERATION_CPU_WAIT)
        show_peers(page, &path->operation);
    page_markup(page, "</div></div>\n");
    if (path->chain_length > 1) {
        page_heading(page, "Who waited for whom, at the longest step");
        page_markup(page, "<p class=\"lines\">");
        answer_print_chain(&page->text, why, path);
        page_markup(page, "</p>\n");
    }
    page_markup(page, "<p class=\"doubts\">");
    answer_print_doubts(&page->text, why, path);
    page_markup(page, "</p>\n");
    page_heading(page, "To see it in Perfetto");
    wording_print_command(page_begin_command(page), why, &path->operation, why->unused_name);
    page_end_command(page);
}

void why_print_page(struct printer *out, struct why *why)
{
    struct page page;
    page_begin(&page, out, "--why",
               command_choices(why->trace->heap, why->trace->selection.options), why->file);
    if (why->has_path) {
        show_path(&page, why);
    } else {
        page_markup(&page, "<h1>There is no operation to explain.</h1>\n<p class=\"advice\">");
        wording_print_nothing(&page.text, why);
        page_markup(&page, "</p>\n");
    }
    page_end(&page);
}
