#include "analysis/why/budget.h"

#include <stdio.h>

struct budget_verdict budget_judge(const struct operations *operations, unsigned losses)
{
    const struct selection *selection = &operations->trace->selection;
    if (!selection->options->budget.is_given)
        return (struct budget_verdict){.outcome = BUDGET_NOT_GIVEN};
    struct budget_verdict verdict = {
        .outcome = operations->over_budget > 0 ? BUDGET_EXCEEDED : BUDGET_UNCHECKED,
        .budget_ns = operations->budget_ns,
        .checked = operations->count + operations->too_short,
        .exceeded = operations->over_budget,
        .losses = losses,
    };
    if (verdict.outcome == BUDGET_EXCEEDED)
        return verdict;
    const char *word = selection_unmatched_task(selection);
    word = word != NULL ? word : operations_unmatched_name(operations);
    word = word != NULL ? word : operations_idle_thread(operations);
    char shown[80];
    if (word != NULL) {
        escape_controls(shown, sizeof shown, word, strlen(word));
        snprintf(verdict.error, sizeof verdict.error,
                 "the budget cannot be checked: '%s' matches no operation", shown);
    } else if (verdict.checked == 0) {
        snprintf(verdict.error, sizeof verdict.error,
                 "the budget cannot be checked: no operation is chosen");
    } else {
        verdict.outcome = BUDGET_MET;
    }
    return verdict;
}

void budget_print_text(struct printer *out, const struct budget_verdict *verdict)
{
    const struct formatted budget = format_time(verdict->budget_ns);
    if (verdict->outcome == BUDGET_EXCEEDED)
        print(out, "Over budget: %s operation%s took longer than %s.\n\n",
              format_count(verdict->exceeded).text, format_plural(verdict->exceeded), budget.text);
    if (verdict->outcome != BUDGET_MET)
        return;
    print(out, "Within budget: none of %s operation%s took longer than %s.\n",
          format_count(verdict->checked).text, format_plural(verdict->checked), budget.text);
    if (verdict->losses != 0) {
        print(out, "But the trace lost data (");
        print_losses(out, verdict->losses);
        print(out, "), so a slow operation may be missing.\n");
    }
    print(out, "\n");
}

void budget_put_fields(struct json *json, const struct budget_verdict *verdict)
{
    if (verdict->outcome == BUDGET_NOT_GIVEN)
        return;
    json_number(json, "budget_ns", verdict->budget_ns);
    json_flag(json, "within_budget", verdict->outcome == BUDGET_MET);
    json_number(json, "over_budget", verdict->exceeded);
    losses_put_fields(json, verdict->losses);
    if (verdict->outcome == BUDGET_UNCHECKED)
        json_text(json, "error", verdict->error);
}
