#include "analysis/diagnose/diagnosis.h"

#include "analysis/command.h"
#include "analysis/why/wording.h"

static void open_group(struct json *json, const struct thread_group *group)
{
    json->line_break = "\n   ";
    json_open(json, NULL, '{');
    json_text(json, "process", group->process->text);
    json_text(json, "thread", group->thread->text);
}

static void put_victims(struct json *json, const struct list *victims)
{
    json_open(json, "victims", '[');
    for (size_t i = 0; i < victims->count; i++) {
        const struct victim *victim = victims->items[i];
        open_group(json, victim->group);
        json_text(json, "name", victim->label->name->text);
        json_number(json, "count", victim->count);
        json_number(json, "duration_ns", victim->duration_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_culprits(struct json *json, const struct list *culprits)
{
    json_open(json, "culprits", '[');
    for (size_t i = 0; i < culprits->count; i++) {
        const struct culprit *culprit = culprits->items[i];
        open_group(json, culprit->group);
        json_text(json, "state", wording_state(culprit->state));
        json_number(json, "duration_ns", culprit->duration_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_command(struct json *json, const struct why *why, const struct operation *operation)
{
    struct command_text command = {.heap = why->trace->heap};
    struct printer out = {.write = command_text_append, .context = &command};
    wording_print_command(&out, why, operation, NULL);
    printer_flush(&out);
    json_text(json, "why", command.text);
    heap_free(command.heap, command.text);
}

static void put_finding(struct json *json, const struct why *why, const struct finding *finding)
{
    json_open_row(json);
    why_put_bottleneck(json, finding->bottleneck);
    json_number(json, "duration_ns", finding->duration_ns);
    json_number(json, "operations", finding->operations);
    json_number(json, "inferred_ns", finding->inferred_ns);
    json_number(json, "inverted_ns", finding->inverted_ns);
    json_number(json, "unfollowed_ns", finding->unfollowed_ns);
    put_victims(json, &finding->victims);
    put_culprits(json, &finding->culprits);
    json->line_break = "\n   ";
    json_open(json, "worst", '{');
    why_put_verdict(json, why, &finding->worst);
    json_close(json, '}');
    put_command(json, why, &finding->worst.operation);
    json_close(json, '}');
}

void diagnosis_print_json(struct printer *out, const struct diagnosis *diagnosis)
{
    const struct why *why = &diagnosis->why;
    struct json json = json_begin(out);
    if (why->file != NULL)
        json_text(&json, "file", why->file);
    json_number(&json, "over_ns", why->operations.least_ns);
    json_number(&json, "operations", why->operations.count);
    json_number(&json, "cpu_waits", why->operations.cpu_waits);
    json_number(&json, "duration_ns", diagnosis->total_ns);
    json_flag(&json, "complete", why->losses == 0);
    json_open_table(&json, "findings");
    for (size_t i = 0; i < diagnosis->shown && !out->failed; i++)
        put_finding(&json, why, diagnosis->findings.items[i]);
    json_close(&json, ']');
    json_end(&json);
}
