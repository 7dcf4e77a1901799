#include "import/filter.h"

#include "base/clock.h"
#include "import/threads.h"
#include "ktrace/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SCHED_CATEGORY "kernel:sched"

void filter_start(struct importer *importer)
{
    struct filter *filter = &importer->filter;
    filter->is_active = options_have_filter(importer->options);
    filter->keeps_switches =
        options_keep_category(importer->options, SCHED_CATEGORY, strlen(SCHED_CATEGORY));
    filter->to = UINT64_MAX;
}

void filter_place_window(struct importer *importer)
{
    const struct options *options = importer->options;
    const uint64_t rate = importer->reader->kernel.ticks_per_second;
    if (options->from_ns > 0)
        importer->filter.from = min_u64(
            add_saturating(importer->origin, ns_to_ticks(options->from_ns, rate)), UINT64_MAX - 1);
    if (options->to_ns != UINT64_MAX)
        importer->filter.to = add_saturating(importer->origin, ns_to_ticks(options->to_ns, rate));
}

static void list_name(struct name_list *list, struct fxt_string *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->names[i] == name)
            return;
    }
    if (list->count < LISTED_NAMES)
        list->names[list->count++] = name;
    else
        list->has_more = true;
}

bool filter_hides_process(struct importer *importer, uint32_t pid, const char *name)
{
    struct name_list *seen = &importer->filter.processes_seen;
    if (importer->filter.is_active && !seen->has_more)
        list_name(seen, fxt_intern(importer->labels.strings, name));
    const struct word_list *wanted = &importer->options->processes;
    for (size_t i = 0; i < min_size(wanted->count, WATCHED_PROCESSES); i++) {
        const struct options one = {.processes = {&wanted->words[i], 1}};
        importer->filter.process_is_found[i] |= options_keep_process(&one, pid, name, strlen(name));
    }
    return !options_keep_process(importer->options, pid, name, strlen(name));
}

bool filter_keeps(struct importer *importer, const struct track *track,
                  const struct fxt_label *label)
{
    // A filtered trace must still say that data was lost.
    if (track == &importer->threads.marker_track)
        return true;
    list_name(&importer->filter.categories_seen, label->category);
    return !track->is_hidden &&
           options_keep_category(importer->options, label->category->text, label->category->length);
}

static bool is_in_window(const struct filter *filter, uint64_t ticks)
{
    return ticks >= filter->from && ticks <= filter->to;
}

bool filter_shows(struct importer *importer, const struct track *track,
                  const struct fxt_label *label, uint64_t ticks)
{
    struct filter *filter = &importer->filter;
    if (!filter_keeps(importer, track, label) || !is_in_window(filter, ticks))
        return false;
    filter->record_is_shown = true;
    filter->anything_is_shown |= track != &importer->threads.marker_track;
    return true;
}

void filter_count_switch(struct importer *importer, const struct thread *out,
                         const struct thread *in, uint64_t ticks)
{
    filter_shows(importer, &out->track, fixed_label(importer, LABEL_WAKE), ticks);
    filter_shows(importer, &in->track, fixed_label(importer, LABEL_WAKE), ticks);
}

static bool is_idle(const struct fxt_thread *thread, uint8_t priority)
{
    return thread->pid == 0 && priority == 0;
}

// Starts or ends, at an edge of the window, the run that each CPU is in.
static void cut_runs(struct importer *importer, uint64_t edge, bool is_start)
{
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        const struct fxt_switch *last = &importer->filter.last_switch[cpu];
        if (is_idle(&last->in, last->in_priority))
            continue;
        const struct fxt_thread idle = idle_thread_of(importer, &importer->cpus[cpu]);
        struct fxt_switch change = {
            .ticks = edge,
            .cpu = last->cpu,
            .out = is_start ? idle : last->in,
            .in = is_start ? last->in : idle,
            .out_state = FXT_THREAD_RUNNING,
            .out_priority = is_start ? 0 : last->in_priority,
            .in_priority = is_start ? last->in_priority : 0,
        };
        fxt_write_switch(&importer->writer, &change);
        importer->filter.anything_is_shown = true;
    }
}

void filter_write_switch(struct importer *importer, struct logged_switch *logged)
{
    struct filter *filter = &importer->filter;
    struct fxt_switch *change = &logged->change;
    if (!filter->keeps_switches || filter->runs_are_closed)
        return;
    if (change->ticks >= filter->from && !filter->runs_are_opened) {
        filter->runs_are_opened = true;
        cut_runs(importer, filter->from, true);
    }
    if (change->ticks > filter->to) {
        filter->runs_are_closed = true;
        cut_runs(importer, filter->to, false);
    } else if (logged->is_wakeup) {
        if (filter->runs_are_opened)
            fxt_write_wakeup(&importer->writer, change->ticks, change->cpu, change->in.tid);
    } else {
        filter->last_switch[change->cpu] = *change;
        const bool says_nothing = is_idle(&change->out, change->out_priority) &&
                                  is_idle(&change->in, change->in_priority);
        if (filter->runs_are_opened && !(filter->is_active && says_nothing))
            fxt_write_switch(&importer->writer, change);
    }
}

static void join_names(char *text, size_t size, const struct name_list *list, const char *prefix)
{
    size_t used = (size_t)snprintf(text, size, "%s", list->count == 0 ? "none" : "");
    for (size_t i = 0; i < list->count && used < size; i++) {
        const char *name = list->names[i]->text;
        const size_t skipped = strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
        used +=
            (size_t)snprintf(text + used, size - used, "%s%s", i > 0 ? ", " : "", name + skipped);
    }
    if (list->has_more && used < size)
        snprintf(text + used, size - used, " and more");
}

// A group that the kernel has is no mistake, even if this capture lacks it.
static bool is_known_group(const struct filter *filter, char *word)
{
    static const char *const own_categories[] = {"channel", "vcpu", "unknown", MARKER_CATEGORY};
    const struct options one = {.groups = {&word, 1}};
    bool is_known = filter->categories_seen.has_more;
    for (size_t i = 0; i < COUNT_OF(own_categories); i++)
        is_known |= strcmp(word, own_categories[i]) == 0;
    for (uint32_t group = 1; group < KTRACE_GROUP_FXT; group *= 2)
        is_known |= options_keep_category(&one, ktrace_group_category(group),
                                          strlen(ktrace_group_category(group)));
    for (size_t i = 0; i < filter->categories_seen.count; i++)
        is_known |= options_keep_category(&one, filter->categories_seen.names[i]->text,
                                          filter->categories_seen.names[i]->length);
    return is_known;
}

// A word of --groups or --process that is probably misspelt, or NULL.
static const char *find_unmatched_word(const struct importer *importer)
{
    const struct options *options = importer->options;
    for (size_t i = 0; i < options->groups.count; i++) {
        if (!is_known_group(&importer->filter, options->groups.words[i]))
            return options->groups.words[i];
    }
    for (size_t i = 0; i < min_size(options->processes.count, WATCHED_PROCESSES); i++) {
        if (!importer->filter.process_is_found[i])
            return options->processes.words[i];
    }
    return NULL;
}

void filter_finish(struct importer *importer)
{
    const struct filter *filter = &importer->filter;
    const char *word = filter->anything_is_shown ? find_unmatched_word(importer) : NULL;
    if (!filter->is_active || (filter->anything_is_shown && word == NULL))
        return;
    char subject[80] = "the filter";
    if (word != NULL)
        snprintf(subject, sizeof subject, "the filter's '%.60s'", word);
    char groups[MAX_MESSAGE / 4];
    char processes[MAX_MESSAGE / 2];
    join_names(groups, sizeof groups, &filter->categories_seen, "kernel:");
    join_names(processes, sizeof processes, &filter->processes_seen, "");
    const uint64_t microseconds =
        ticks_to_ns(importer->end - importer->origin, importer->reader->kernel.ticks_per_second) /
        1000;
    add_warning(importer->warnings, WARN_NOTHING_MATCHED, 0,
                "%s matches nothing; the trace lasts %" PRIu64 ".%03" PRIu64
                " ms; its groups: %s; its processes: %s",
                subject, microseconds / 1000, microseconds % 1000, groups, processes);
}
