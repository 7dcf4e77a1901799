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

// What is known of a link beyond its thread and state.
static void put_details(struct json *json, const struct link *link)
{
    json_flag(json, "inferred", link->is_inferred);
    json_number(json, "pid", link->thread->process->pid);
    put_text_if(json, "reason", wording_reason(link->reason));
    if (link->label != NULL)
        json_text(json, link->label->role == ROLE_LOSS ? "loss" : "in", link->label->name->text);
}

static void put_link(struct json *json, const struct link *link)
{
    put_thread(json, link->thread);
    json_text(json, "state", wording_state(link->state));
}

static void put_verdict(struct json *json, const struct verdict *verdict)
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
    put_details(json, &verdict->cause);
    json_close(json, '}');
    json_text(json, "category", operation->label->category->text);
    json_flag(json, "unfinished", (operation->marks & MARK_UNFINISHED) != 0);
    json_flag(json, "began_before_trace", (operation->marks & MARK_BEGAN_BEFORE_TRACE) != 0);
    json_flag(json, "clipped", (operation->marks & MARK_CLIPPED) != 0);
}

void why_print_slowest_json(struct printer *out, struct why *why)
{
    struct json json = json_begin(out);
    json_number(&json, "operations", why->operations.count);
    json_open_table(&json, "slowest");
    const struct verdict *verdict = NULL;
    while ((verdict = sorter_next(why->verdicts)) != NULL) {
        json_open_row(&json);
        put_verdict(&json, verdict);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

static void put_steps(struct json *json, struct sorter *steps)
{
    json_open_table(json, "steps");
    for (const struct path_step *step = sorter_next(steps); step != NULL;
         step = sorter_next(steps)) {
        json_open_row(json);
        put_link(json, &step->link);
        json_number(json, "start_ns", step->start_ns);
        json_number(json, "duration_ns", step->duration_ns);
        put_details(json, &step->link);
        put_text_if(json, "waiting_for", wording_reason(step->own_reason));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_cause(struct json *json, const struct cause *cause)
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
    put_details(json, &cause->link);
    json_close(json, '}');
}

static void put_chain(struct json *json, const struct path *path)
{
    json_open_table(json, "chain");
    for (size_t i = 0; i < path->chain_length; i++) {
        json_open_row(json);
        put_link(json, &path->chain[i]);
        put_details(json, &path->chain[i]);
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
        put_verdict(&json, &verdict);
        json_close(&json, '}');
    } else {
        json_null(&json, "operation");
    }
    put_steps(&json, why->steps);
    json_open_table(&json, "causes");
    for (size_t i = 0; i < path->causes.count; i++)
        put_cause(&json, path->causes.items[i]);
    json_close(&json, ']');
    put_chain(&json, path);
    put_own_time(&json, path);
    json.line_break = "\n ";
    json_number(&json, "unknown_ns", path->unknown_ns);
    json_number(&json, "inferred_ns", path->inferred_ns);
    json_end(&json);
}
