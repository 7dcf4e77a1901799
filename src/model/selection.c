#include "model/selection.h"

#include "base/format.h"
#include "fxt/names.h"

#include <assert.h>
#include <stdio.h>

// In a category's `ref`.
enum {
    CATEGORY_UNASKED,
    CATEGORY_KEPT,
    CATEGORY_LEFT_OUT,
};

void selection_init(struct selection *selection, struct heap *heap, const struct options *options)
{
    *selection = (struct selection){
        .options = options, .to_ns = UINT64_MAX, .has_names = options_choose_tasks(options)};
    task_table_init(&selection->tasks, heap, options);
}

// The time of the last tick that is not after `ns`: a cut can put its edges nowhere else.
static uint64_t on_tick(uint64_t ns, uint64_t ticks_per_second)
{
    assert(ticks_per_second != 0);
    const uint64_t next = viewer_first_tick(ns + 1, ticks_per_second);
    return viewer_ns(&(struct viewer_clock){0}, next - 1, ticks_per_second);
}

void selection_place_window(struct selection *selection, const struct fxt_extent *extent)
{
    const struct option_time *from = &selection->options->from;
    const struct option_time *to = &selection->options->to;
    const uint64_t first = min_u64(extent->first_ns, extent->last_ns);
    const uint64_t from_ns = from->ns == 0 ? 0 : from->ns + (from->is_absolute ? 0 : first);
    const uint64_t to_ns = to->is_given ? to->ns + (to->is_absolute ? 0 : first) : UINT64_MAX;
    selection->from_ns = on_tick(from_ns, extent->ticks_per_second);
    selection->to_ns = to->is_given ? on_tick(to_ns, extent->ticks_per_second) : UINT64_MAX;
    selection->is_placed = true;
    selection->edge_rate = 0;
    selection->duration_ns = subtract_saturating(min_u64(selection->to_ns, extent->last_ns),
                                                 max_u64(selection->from_ns, first));
}

struct tick_window selection_ticks(struct selection *selection, uint64_t ticks_per_second)
{
    struct tick_window *ticks = &selection->edge_ticks;
    if (ticks_per_second == selection->edge_rate)
        return *ticks;
    selection->edge_rate = ticks_per_second;
    ticks->from = viewer_first_tick(selection->from_ns, ticks_per_second);
    ticks->to =
        selection->to_ns == UINT64_MAX
            ? UINT64_MAX
            : max_u64(viewer_first_tick(selection->to_ns + 1, ticks_per_second) - 1, ticks->from);
    return *ticks;
}

bool selection_keeps_koids(const struct selection *selection, struct fxt_koids koids)
{
    const struct options *options = selection->options;
    const struct trace_thread *thread = map_get(&selection->tasks.threads_by_tid, koids.tid);
    const struct trace_process *process = map_get(&selection->tasks.processes_by_pid, koids.pid);
    return (thread != NULL ? thread->is_chosen : options->threads.count == 0) &&
           (process != NULL ? process->is_chosen : options->processes.count == 0);
}

static const char *without_prefix(const char *category)
{
    const size_t length = strlen(FXT_KERNEL_PREFIX);
    return strncmp(category, FXT_KERNEL_PREFIX, length) == 0 && category[length] != '\0'
               ? category + length
               : category;
}

static bool is_group(const char *word, const struct interned *category)
{
    return strcmp(without_prefix(word), without_prefix(category->text)) == 0;
}

bool selection_keeps_category(struct selection *selection, struct fxt_text text)
{
    const struct name_list *groups = &selection->options->groups;
    struct interned *category = task_table_name(&selection->tasks, text);
    if (category->ref == CATEGORY_UNASKED) {
        bool is_kept = groups->count == 0;
        for (size_t i = 0; i < groups->count; i++)
            is_kept |= is_group(groups->words[i], category);
        category->ref = is_kept ? CATEGORY_KEPT : CATEGORY_LEFT_OUT;
        list_add(&selection->categories, selection->tasks.heap, category);
    }
    return category->ref == CATEGORY_KEPT || groups->count == 0;
}

void selection_note_scheduling(struct selection *selection)
{
    selection->has_scheduling = true;
    selection->keeps_scheduling =
        selection_keeps_category(selection, fxt_text_of(FXT_CATEGORY_SCHED));
}

// A group that kernels have is no mistake, even if this trace lacks it.
static bool is_real_group(const struct selection *selection, const char *word)
{
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %s ", without_prefix(word));
    bool is_real = strstr(" " FXT_KNOWN_GROUPS " ", spaced) != NULL;
    for (size_t i = 0; i < selection->categories.count; i++)
        is_real |= is_group(word, selection->categories.items[i]);
    return is_real;
}

static const char *find_unmatched(const struct task_choice *choice)
{
    for (size_t i = 0; i < choice->wanted->count; i++) {
        if (!choice->has_matched[i])
            return choice->wanted->words[i];
    }
    return NULL;
}

const char *selection_unmatched_task(const struct selection *selection)
{
    const char *word = find_unmatched(&selection->tasks.process_choice);
    return word != NULL ? word : find_unmatched(&selection->tasks.thread_choice);
}

// Names with commas between them, each once, and "..." for those that do not fit.
struct listing {
    char text[MAX_MESSAGE / 2 - 128];
    const struct interned *names[64];
    size_t count;
    bool is_full;
};

static void add_to_listing(struct listing *listing, const struct interned *name)
{
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->names[i] == name)
            return;
    }
    if (name->length == 0 || listing->is_full)
        return;
    const size_t used = strlen(listing->text);
    listing->is_full = listing->count == COUNT_OF(listing->names) ||
                       used + name->length + sizeof ", , ..." > sizeof listing->text;
    snprintf(listing->text + used, sizeof listing->text - used, "%s%s", used > 0 ? ", " : "",
             listing->is_full ? "..." : without_prefix(name->text));
    if (!listing->is_full)
        listing->names[listing->count++] = name;
}

void selection_report_misses(const struct selection *selection, const struct fxt_extent *extent,
                             struct diagnostics *diagnostics)
{
    const struct options *options = selection->options;
    const struct task_table *tasks = &selection->tasks;
    const char *word = find_unmatched(&tasks->process_choice);
    const bool lists_threads = word == NULL && options->threads.count > 0;
    word = lists_threads ? find_unmatched(&tasks->thread_choice) : word;
    word = word != NULL ? word : find_unmatched(&tasks->exclusion);
    for (size_t i = 0; i < options->groups.count && word == NULL; i++)
        word = is_real_group(selection, options->groups.words[i]) ? NULL : options->groups.words[i];
    const bool misses_trace =
        selection->from_ns > extent->last_ns || selection->to_ns < extent->first_ns;
    if (!options_have_filter(options) || (word == NULL && selection->has_kept && !misses_trace))
        return;

    struct listing groups = {.count = 0};
    struct listing names = {.count = 0};
    for (size_t i = 0; i < selection->categories.count; i++)
        add_to_listing(&groups, selection->categories.items[i]);
    for (size_t i = 0; !lists_threads && i < tasks->processes.count; i++)
        add_to_listing(&names, ((const struct trace_process *)tasks->processes.items[i])->name);
    for (size_t i = 0; lists_threads && i < tasks->threads.count; i++) {
        const struct trace_thread *thread = tasks->threads.items[i];
        add_to_listing(&names, thread->process->is_chosen ? thread->name : tasks->no_name);
    }
    char subject[80] = "the filter";
    if (word != NULL)
        snprintf(subject, sizeof subject, "the filter's '%.60s'", word);
    diagnostics_add(diagnostics, DIAG_FILTER_MATCHED_NOTHING, 0,
                    "%s matches nothing; the trace lasts %s from %s; its groups: %s; its %s: %s",
                    subject, format_precise_time(fxt_extent_duration(extent)).text,
                    format_trace_time(min_u64(extent->first_ns, extent->last_ns)).text,
                    groups.text[0] != '\0' ? groups.text : "none",
                    lists_threads ? "threads" : "processes",
                    names.text[0] != '\0' ? names.text : "none named");
}
