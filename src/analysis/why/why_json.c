#include "analysis/why/wording.h"
#include "base/json.h"

static void put_thread(struct json *json, const struct trace_thread *thread)
{
    json_number(json, "tid", thread->tid);
    json_text(json, "thread", thread->name->text);
}

static void put_text_if(struct json *json, const char *key, const char *text)
{
    if (text != NULL)
        json_text(json, key, text);
}

static void put_lock(struct json *json, const struct lock *lock)
{
    json_open(json, "lock", '{');
    lock_put_fields(json, lock);
    json_close(json, '}');
}

// What is known of a link beyond its thread and state.
static void put_details(struct json *json, const struct why *why, const struct link *link)
{
    const struct lock lock = link_lock(why->trace, link);
    json_flag(json, "inferred", link->is_inferred);
    json_number(json, "pid", link->thread->process->pid);
    put_text_if(json, "reason", wording_reason(link->reason));
    if (link->label != NULL)
        json_text(json, link->label->role == ROLE_LOSS ? "loss" : "in", link->label->name->text);
    if (lock.kind != LOCK_NONE)
        put_lock(json, &lock);
    if (link->is_inverted)
        json_flag(json, "priority_inversion", true);
    if (link->state == PATH_BLOCKED && link->ending == ENDING_TIMEOUT)
        json_flag(json, "timed_out", true);
    if (link->ending == ENDING_START)
        json_flag(json, "not_started", true);
    if (link->candidates.count == 0)
        return;
    json_open(json, "candidates", '[');
    for (size_t i = 0; i < link->candidates.count; i++) {
        json_open(json, NULL, '{');
        put_thread(json, trace_thread(why->trace, link->candidates.tracks[i]));
        json_close(json, '}');
    }
    json_close(json, ']');
}

void why_put_bottleneck(struct json *json, const struct bottleneck *bottleneck)
{
    const struct thread_group *group = bottleneck->group;
    json_text(json, "kind", wording_kind(bottleneck->kind));
    if (bottleneck->kind == BOTTLENECK_LOCK)
        put_lock(json, &bottleneck->lock);
    else
        json_null(json, "lock");
    put_text_if(json, "process", group != NULL ? group->process->text : NULL);
    put_text_if(json, "thread", group != NULL ? group->thread->text : NULL);
    put_text_if(json, "name", bottleneck->label != NULL ? bottleneck->label->name->text : NULL);
}

static void put_link(struct json *json, const struct link *link)
{
    put_thread(json, link->thread);
    json_text(json, "state", wording_state(link->state));
}

static void put_largest_bottleneck(struct json *json, const struct verdict *verdict)
{
    json_open(json, "bottleneck", '{');
    why_put_bottleneck(json, verdict->bottleneck.bottleneck);
    json_number(json, "duration_ns", verdict->bottleneck.duration_ns);
    json_close(json, '}');
}

void why_put_verdict(struct json *json, const struct why *why, const struct verdict *verdict)
{
    const struct operation *operation = &verdict->operation;
    json_text(json, "name", operation->label->name->text);
    put_thread(json, operation->thread);
    json_number(json, "pid", operation->thread->process->pid);
    json_text(json, "process", operation->thread->process->name->text);
    json_number(json, "start_ns", operation->start_ns);
    json_number(json, "duration_ns", operation->duration_ns);
    json_number_if(json, operation->peers->lengths.count > 0, "typical_ns",
                   operation->peers->median_ns);
    json_open(json, "cause", '{');
    put_link(json, &verdict->cause);
    json_number(json, "duration_ns", verdict->cause_ns);
    put_details(json, why, &verdict->cause);
    json_close(json, '}');
    json_text(json, "category", operation->label->category->text);
    json_flag(json, "unfinished", (operation->marks & MARK_UNFINISHED) != 0);
    json_flag(json, "began_before_trace", (operation->marks & MARK_BEGAN_BEFORE_TRACE) != 0);
    json_flag(json, "clipped", (operation->marks & MARK_CLIPPED) != 0);
    put_text_if(json, "method", operation->method != NULL ? operation->method->name->text : NULL);
    put_largest_bottleneck(json, verdict);
}

void why_print_slowest_json(struct printer *out, struct why *why)
{
    struct json json = json_begin(out);
    json_number(&json, "operations", why->operations.count);
    budget_put_fields(&json, &why->budget);
    json_open_table(&json, "slowest");
    const struct verdict *verdict = NULL;
    while ((verdict = sorter_next(why->verdicts)) != NULL) {
        json_open_row(&json);
        why_put_verdict(&json, why, verdict);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

static void put_steps(struct json *json, const struct why *why)
{
    json_open_table(json, "steps");
    for (const struct path_step *step = sorter_next(why->steps); step != NULL;
         step = sorter_next(why->steps)) {
        json_open_row(json);
        put_link(json, &step->link);
        json_number(json, "start_ns", step->start_ns);
        json_number(json, "duration_ns", step->duration_ns);
        put_details(json, why, &step->link);
        put_text_if(json, "waiting_for", wording_reason(step->own_reason));
        json_open(json, "bottleneck", '{');
        why_put_bottleneck(json, step->bottleneck);
        json_close(json, '}');
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_cause(struct json *json, const struct why *why, const struct cause *cause)
{
    json_open_row(json);
    put_link(json, &cause->link);
    json_number(json, "duration_ns", cause->duration_ns);
    json_open(json, "behind", '[');
    for (size_t i = 0; i < cause->behind.count; i++) {
        const struct holder *holder = cause->behind.items[i];
        json_open(json, NULL, '{');
        put_thread(json, holder->thread);
        json_number(json, "duration_ns", holder->duration_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
    if (cause->link.state == PATH_RUNNABLE)
        json_number(json, "idle_ns", cause->idle_ns);
    put_details(json, why, &cause->link);
    json_close(json, '}');
}

static void put_chain(struct json *json, const struct why *why, const struct path *path)
{
    json_open_table(json, "chain");
    for (size_t i = 0; i < path->chain_length; i++) {
        json_open_row(json);
        put_link(json, &path->chain[i]);
        put_details(json, why, &path->chain[i]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_own_time(struct json *json, const struct path *path)
{
    json_open_table(json, "own_time");
    for (int state = 0; state < PATH_STATES; state++) {
        for (int reason = 0; reason < WAIT_REASONS; reason++) {
            if (path->own_ns[state][reason] == 0)
                continue;
            json_open_row(json);
            json_text(json, "state", wording_state((enum path_state)state));
            put_text_if(json, "reason", wording_reason((enum wait_reason)reason));
            json_number(json, "duration_ns", path->own_ns[state][reason]);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

void why_print_json(struct printer *out, struct why *why)
{
    const struct path *path = &why->path;
    struct json json = json_begin(out);
    if (why->has_path) {
        const struct verdict verdict = why_verdict_of(path);
        json_open(&json, "operation", '{');
        why_put_verdict(&json, why, &verdict);
        json_close(&json, '}');
        put_largest_bottleneck(&json, &verdict);
    } else {
        json_null(&json, "operation");
        json_null(&json, "bottleneck");
    }
    put_steps(&json, why);
    json_open_table(&json, "causes");
    for (size_t i = 0; i < path->causes.count; i++)
        put_cause(&json, why, path->causes.items[i]);
    json_close(&json, ']');
    put_chain(&json, why, path);
    put_own_time(&json, path);
    json.line_break = "\n ";
    json_number(&json, "unknown_ns", path->unknown_ns);
    json_number(&json, "inferred_ns", path->inferred_ns);
    json_number(&json, "inverted_ns", path->inverted_ns);
    json_end(&json);
}
