#include "inspect/filter.h"

#include "inspect/wording.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_QUOTED_WORD = 64
};

// A message that ends with "..." in place of the parts that do not fit.
struct message {
    char text[FINDING_MAX_MESSAGE];
    size_t used;
    bool is_full;
};

void filter_init(struct filter *filter, const struct options *options, struct roster *roster)
{
    *filter = (struct filter){.options = options, .roster = roster, .to_ns = UINT64_MAX};
}

void filter_set_origin(struct filter *filter, uint64_t first_ns)
{
    const struct options *options = filter->options;
    filter->from_ns = options->from_ns > 0 ? add_saturating(first_ns, options->from_ns) : 0;
    filter->to_ns = add_saturating(first_ns, options->to_ns);
}

bool filter_keeps_category(struct filter *filter, struct name *category)
{
    if (category->as_category == VERDICT_UNASKED) {
        const bool keep = options_keep_category(filter->options, category->text, category->length);
        category->as_category = keep ? VERDICT_KEEP : VERDICT_DROP;
        list_add(&filter->categories, filter->roster->heap, category);
    }
    return category->as_category == VERDICT_KEEP;
}

static bool matches_process(const struct options *options, const struct process *process)
{
    return options_keep_process(options, process->pid, process->name->text, process->name->length);
}

bool filter_keeps_process(const struct filter *filter, struct process *process)
{
    if (process->verdict == VERDICT_UNASKED)
        process->verdict = matches_process(filter->options, process) ? VERDICT_KEEP : VERDICT_DROP;
    return process->verdict == VERDICT_KEEP;
}

static void append(struct message *message, const char *separator, const char *part)
{
    const size_t room = sizeof message->text - message->used;
    if (message->is_full)
        return;
    message->is_full = strlen(separator) + strlen(part) + sizeof ", ..." > room;
    message->used += (size_t)snprintf(message->text + message->used, room, "%s%s", separator,
                                      message->is_full ? "..." : part);
}

static struct message start_message(const char *option, const char *word)
{
    char shown[MAX_QUOTED_WORD];
    escape_controls(shown, sizeof shown, word, strlen(word));
    struct message message = {.used = 0};
    message.used = (size_t)snprintf(message.text, sizeof message.text,
                                    "--%s %s matches nothing; the trace has", option, shown);
    return message;
}

static void report_group(const struct filter *filter, char **word, struct findings *findings)
{
    const struct options only_this = {.groups = {word, 1}};
    struct message message = start_message("groups", *word);
    size_t listed = 0;
    for (size_t i = 0; i < filter->categories.count; i++) {
        const struct name *category = filter->categories.items[i];
        if (options_keep_category(&only_this, category->text, category->length))
            return;
        if (category->length > 0)
            append(&message, listed++ > 0 ? ", " : " ", category->text);
    }
    if (listed == 0)
        append(&message, " ", "no categories");
    findings_add_general(findings, FINDING_FILTER_MATCHED_NOTHING, message.text);
}

static void report_process(const struct filter *filter, char **word, struct findings *findings)
{
    const struct options only_this = {.processes = {word, 1}};
    const struct list *processes = &filter->roster->processes;
    struct message message = start_message("process", *word);
    for (size_t i = 0; i < processes->count; i++) {
        const struct process *process = processes->items[i];
        if (matches_process(&only_this, process))
            return;
        char entry[ROSTER_MAX_NAME + 32];
        snprintf(entry, sizeof entry, "%s (%" PRIu64 ")",
                 process->name->length > 0 ? process->name->text : "unnamed", process->pid);
        append(&message, i > 0 ? ", " : " ", entry);
    }
    if (processes->count == 0)
        append(&message, " ", "no processes");
    findings_add_general(findings, FINDING_FILTER_MATCHED_NOTHING, message.text);
}

void filter_report_misses(const struct filter *filter, uint64_t duration_ns,
                          struct findings *findings)
{
    const struct options *options = filter->options;
    for (size_t i = 0; i < options->groups.count; i++)
        report_group(filter, &options->groups.words[i], findings);
    for (size_t i = 0; i < options->processes.count; i++)
        report_process(filter, &options->processes.words[i], findings);
    if (options->from_ns > duration_ns) {
        struct message message = start_message("from", spell_time(options->from_ns).text);
        append(&message, " a length of ", spell_time(duration_ns).text);
        findings_add_general(findings, FINDING_FILTER_MATCHED_NOTHING, message.text);
    }
}
