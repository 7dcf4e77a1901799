#include "analysis/compare/compare.h"

#include "analysis/compare/compare_wording.h"

#include <stdio.h>

// A row is 80 columns.
enum {
    THREAD_WIDTH = 27,
    FIGURE_WIDTH = 31,
};

static void print_command(struct printer *out, const char *indent, const char *command)
{
    print_text(out, indent);
    print_text(out, command);
    print_char(out, '\n');
}

static void print_row(struct printer *out, const struct figure_change *change)
{
    const struct figure *figure = change->figure;
    char cell[2 * TASK_MAX_NAME + 2];
    snprintf(cell, sizeof cell, "%s/%s", figure->thread->process->text, figure->thread->name->text);
    print(out, "  ");
    print_cell(out, cell, THREAD_WIDTH);
    snprintf(cell, sizeof cell, " %s%s", metric_rule(figure->gauge->metric)->title,
             change->is_inferred ? " (inferred)" : figure->gauge->name->text);
    print_cell(out, cell, FIGURE_WIDTH);
    print(out, " %9s %9s\n",
          figure->thread->is_in_old ? compare_amount(figure, change->old_value).text : "-",
          compare_amount(figure, change->new_value).text);
    if (change->why != NULL)
        print_command(out, "    ", change->why);
}

static void print_table(struct printer *out, const char *title, const struct list *changes,
                        size_t first, uint64_t max_rows)
{
    if (changes->count <= first)
        return;
    const size_t end = first + (size_t)min_u64(changes->count - first, max_rows);
    print(out, "\n%-*s %9s %9s\n", THREAD_WIDTH + FIGURE_WIDTH + 2, title, "old", "new");
    for (size_t i = first; i < end; i++)
        print_row(out, changes->items[i]);
    if (end < changes->count)
        print(out, "  and %s more\n", format_count(changes->count - end).text);
}

static void print_threads(struct printer *out, const char *title, const struct list *threads,
                          uint64_t max_rows)
{
    const size_t end = (size_t)min_u64(threads->count, max_rows);
    if (end > 0)
        print(out, "\n%s\n", title);
    for (size_t i = 0; i < end; i++) {
        const struct named_thread *thread = threads->items[i];
        print(out, "  %s/%s\n", thread->process->text, thread->name->text);
    }
    if (end < threads->count)
        print(out, "  and %s more\n", format_count(threads->count - end).text);
}

static void print_blind_spots(struct printer *out, const struct list *spots)
{
    if (spots->count > 0)
        print(out, "\nNot compared, or not in full\n");
    for (size_t i = 0; i < spots->count; i++) {
        const struct blind_spot *spot = spots->items[i];
        print(out, "  ");
        compare_print_metrics(out, spot);
        print(out, ": %s\n", spot->reason);
    }
}

void compare_print_text(struct printer *out, const struct comparison *comparison)
{
    const struct list *findings = &comparison->findings;
    if (comparison->compared == 0)
        return;
    compare_print_headline(out, comparison);
    print(out, "\n");
    if (findings->count > 0)
        print_command(out, "  ", ((const struct figure_change *)findings->items[0])->why);
    compare_print_extent(out, comparison);
    print(out, "\n");
    print_table(out, "Also worse, perhaps as its effects", &comparison->findings, 1,
                comparison->max_rows);
    print_table(out, "Better", &comparison->improvements, 0, comparison->max_rows);
    print_threads(out, "New threads", &comparison->new_threads, comparison->max_rows);
    print_threads(out, "Vanished threads", &comparison->vanished_threads, comparison->max_rows);
    print_blind_spots(out, &comparison->not_compared);
}
