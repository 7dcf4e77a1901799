#include "analysis/why/path_chart.h"

#include "analysis/why/wording.h"

#include <stdio.h>

struct formatted path_chart_value(uint64_t ns, uint64_t whole_ns)
{
    struct formatted value;
    snprintf(value.text, sizeof value.text, "%.16s, %u%%", format_time(ns).text,
             wording_percent(ns, whole_ns));
    return value;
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
        chart_bar(page, chart_share(cause->duration_ns, whole_ns),
                  (struct paint){wording_state(cause->link.state), cause->link.is_inferred},
                  path_chart_value(cause->duration_ns, whole_ns).text);
        rest_ns -= cause->duration_ns;
    }
    if (shown < path->causes.count) {
        print(chart_bar_name(page), "%s more", format_count(path->causes.count - shown).text);
        chart_bar(page, chart_share(rest_ns, whole_ns), (struct paint){"plain", false},
                  path_chart_value(rest_ns, whole_ns).text);
    }
    chart_end(page);
}
