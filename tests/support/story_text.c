// Turns a checked trace into the lines that story.h describes.
#include "support/story.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT(text) (text).length, (text).bytes

struct line {
    uint64_t ticks;
    unsigned rank; // orders the lines of one time
    size_t start;  // in the draft
    size_t length;
};

struct draft {
    const struct seen_trace *trace;
    unsigned parts;
    struct capture text;
    struct line *lines;
    size_t line_count;
};

static void start_line(struct draft *draft, uint64_t ticks, unsigned rank)
{
    draft->lines[draft->line_count++] = (struct line){ticks, rank, draft->text.size, 0};
}

__attribute__((format(printf, 2, 3))) static void say(struct draft *draft, const char *format, ...)
{
    char words[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    kt_raw(&draft->text, words, strlen(words));
    draft->lines[draft->line_count - 1].length += strlen(words);
}

static struct seen_text thread_name(const struct draft *draft, uint64_t tid)
{
    return seen_task(draft->trace, tid, false)->name;
}

static void say_args(struct draft *draft, const struct seen_event *event)
{
    for (size_t i = 0; i < event->arg_count; i++) {
        const struct seen_arg *arg = &draft->trace->args.at[event->first_arg + i];
        say(draft, " %.*s=", TEXT(arg->name));
        if (arg->type == 1 || arg->type == 3)
            say(draft, "%" PRId64, arg->type == 1 ? (int32_t)arg->value : (int64_t)arg->value);
        else if (arg->type == 6)
            say(draft, "%.*s", TEXT(arg->text));
        else if (arg->type == 7)
            say(draft, "0x%" PRIx64, arg->value);
        else if (arg->type == 9)
            say(draft, "%s", arg->value != 0 ? "true" : "false");
        else if (arg->type != 0)
            say(draft, "%" PRIu64, arg->value);
    }
}

static void tell_event(struct draft *draft, const struct seen_event *event)
{
    const bool is_slice = event->type == SEEN_BEGIN || event->type == SEEN_COMPLETE;
    if (event->type == SEEN_END || event->type >= SEEN_FLOW_BEGIN ||
        (draft->parts & (is_slice ? SLICES : INSTANTS)) == 0)
        return;
    start_line(draft, event->ticks, 3);
    say(draft, "%" PRIu64, event->ticks);
    if (is_slice)
        say(draft, "..%" PRIu64, event->end);
    say(draft, " %.*s: ", TEXT(thread_name(draft, event->tid)));
    if ((draft->parts & CATEGORIES) != 0)
        say(draft, "[%.*s] ", TEXT(event->category));
    if (is_slice || event->type == SEEN_INSTANT)
        say(draft, "%.*s", TEXT(event->name));
    else
        say(draft, "%s %.*s %" PRIu64, event->type == SEEN_COUNTER ? "counter" : "async",
            TEXT(event->name), event->extra);
    if ((draft->parts & ARGS) == 0)
        return;
    say_args(draft, event);
    if (event->partner != NULL)
        say_args(draft, event->partner);
}

static void tell_run(struct draft *draft, const struct seen_run *run)
{
    static const char *const states[] = {"new", "ready", "suspended", "blocked", "dying", "dead"};
    start_line(draft, run->start, 2);
    say(draft, "%" PRIu64 "..%" PRIu64 " cpu %d runs %.*s", run->start, run->end, run->cpu,
        TEXT(thread_name(draft, run->tid)));
    if ((draft->parts & PRIORITIES) != 0)
        say(draft, " at %d", run->priority);
    say(draft, ", then %s", states[run->end_state]);
}

static void tell_arrow(struct draft *draft, const struct seen_arrow *arrow)
{
    const struct seen_event *from = arrow->from;
    const struct seen_event *to = arrow->to;
    start_line(draft, from->ticks, 4);
    say(draft, "%" PRIu64 " %.*s %.*s -> %" PRIu64 " %.*s %.*s", from->ticks,
        TEXT(thread_name(draft, from->tid)), TEXT(from->name), to->ticks,
        TEXT(thread_name(draft, to->tid)), TEXT(to->name));
    if (seen_has_arg(draft->trace, to, "inferred"))
        say(draft, " inferred");
}

static void tell_thread(struct draft *draft, const struct seen_task *task)
{
    const struct seen_trace *trace = draft->trace;
    bool is_used = false;
    for (size_t i = 0; i < trace->events.count && !is_used; i++)
        is_used = trace->events.at[i].tid == task->koid;
    for (size_t i = 0; i < trace->runs.count && !is_used; i++)
        is_used = trace->runs.at[i].tid == task->koid;
    if (task->is_process || !is_used)
        return;
    start_line(draft, 0, 0);
    say(draft, "thread %.*s in %.*s", TEXT(task->name),
        TEXT(seen_task(trace, task->pid, true)->name));
}

static int by_time(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    if (a->ticks != b->ticks)
        return a->ticks < b->ticks ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a->start < b->start ? -1 : a->start > b->start;
}

const char *story_text(struct story *story, unsigned parts)
{
    const struct seen_trace *trace = &story->trace;
    const size_t most_lines = trace->tasks.count + trace->wakeups.count + trace->runs.count +
                              trace->events.count + trace->arrows.count;
    struct draft draft = {trace, parts, {0}, calloc(most_lines + 1, sizeof(struct line)), 0};
    if (draft.lines == NULL)
        abort();
    for (size_t i = 0; (parts & THREADS) != 0 && i < trace->tasks.count; i++)
        tell_thread(&draft, &trace->tasks.at[i]);
    for (size_t i = 0; (parts & WAKEUPS) != 0 && i < trace->wakeups.count; i++) {
        const struct seen_wakeup *wakeup = &trace->wakeups.at[i];
        start_line(&draft, wakeup->ticks, 1);
        say(&draft, "%" PRIu64 " wakeup of %.*s", wakeup->ticks,
            TEXT(thread_name(&draft, wakeup->tid)));
    }
    for (size_t i = 0; (parts & RUNS) != 0 && i < trace->runs.count; i++)
        tell_run(&draft, &trace->runs.at[i]);
    for (size_t i = 0; i < trace->events.count; i++)
        tell_event(&draft, &trace->events.at[i]);
    for (size_t i = 0; (parts & ARROWS) != 0 && i < trace->arrows.count; i++)
        tell_arrow(&draft, &trace->arrows.at[i]);

    qsort(draft.lines, draft.line_count, sizeof *draft.lines, by_time);
    struct capture text = {0};
    for (size_t i = 0; i < draft.line_count; i++) {
        kt_raw(&text, draft.text.bytes + draft.lines[i].start, draft.lines[i].length);
        kt_raw(&text, "\n", 1);
    }
    kt_raw(&text, NULL, 1);
    kt_free(&draft.text);
    free(draft.lines);
    free(story->text);
    story->text = (char *)text.bytes;
    return story->text;
}
