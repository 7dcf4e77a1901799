#include "analysis/why/path_chart.h"

#include "analysis/why/wording.h"

#include <stdio.h>

void path_chart_share(struct page *page, uint64_t ns, uint64_t whole_ns, struct paint paint)
{
    struct formatted value;
    snprintf(value.text, sizeof value.text, "%.16s, %u%%", format_time(ns).text,
             wording_percent(ns, whole_ns));
    chart_bar(page, chart_share(ns, whole_ns), paint, value.text);
}

void path_chart_rest(struct page *page, size_t count, size_t shown, uint64_t ns, uint64_t whole_ns)
{
    if (count <= shown)
        return;
    print(chart_bar_name(page), "%s more", format_count(count - shown).text);
    path_chart_share(page, ns, whole_ns, (struct paint){"plain", false});
}

static void print_cause(struct printer *out, const struct trace *trace, const struct cause *cause)
{
    const size_t holders = cause_awaits_idle_cpu(cause) ? 0 : cause->behind.count;
    print(out, "%s: ", wording_name(cause->link.thread).text);
    print(out, "%s%s", wording_doing(trace, &cause->link).text,
          cause_awaits_idle_cpu(cause) ? " that was idle" : "");
    if (holders > 0)
        print(out, ", behind %s",
              wording_name(((const struct holder *)cause->behind.items[0])->thread).text);
    if (holders > 1)
        print(out, " and %zu other%s", holders - 1, format_plural(holders - 1));
}

void path_chart_causes(struct page *page, const struct trace *trace, const struct path *path,
                       uint64_t most)
{
    const uint64_t whole_ns = path->operation.duration_ns;
    const size_t shown = (size_t)min_u64(path->causes.count, most);
    uint64_t rest_ns = whole_ns;
    chart_begin_bars(page, "causes");
    for (size_t i = 0; i < shown; i++) {
        const struct cause *cause = path->causes.items[i];
        chart_bar_name(page);
        print_cause(page_label(page), trace, cause);
        page_markup(page, "%s", cause->link.is_inferred ? " (inferred)" : "");
        path_chart_share(page, cause->duration_ns, whole_ns,
                         (struct paint){wording_state(cause->link.state), cause->link.is_inferred});
        rest_ns -= cause->duration_ns;
    }
    path_chart_rest(page, path->causes.count, shown, rest_ns, whole_ns);
    chart_end(page);
}
