#include "analysis/diagnose/diagnosis.h"

#include "analysis/page/charts.h"
#include "analysis/rows.h"

struct sums {
    struct diagnosis *diagnosis;
    struct map findings; // by bottleneck
    struct map victims;
    struct map culprits;
    struct map parts;
    struct map worst; // struct worst_case, by its operation's rank
};

static struct finding *find_finding(struct sums *sums, const struct bottleneck *bottleneck)
{
    struct finding *finding =
        rows_find(&sums->diagnosis->findings, &sums->findings, bottleneck->index, sizeof *finding);
    finding->bottleneck = bottleneck;
    return finding;
}

static uint64_t key_of(const struct sums *sums, const struct finding *finding,
                       const struct thread_group *group, uint32_t detail)
{
    const uint64_t parts[] = {join_words(finding->bottleneck->index, group->index), detail};
    return hash_words(parts, COUNT_OF(parts), (uintptr_t)sums);
}

static void add_part(struct sums *sums, struct finding *finding, const struct event_label *label,
                     struct culprit culprit)
{
    const uint64_t key =
        key_of(sums, finding, culprit.group, label->index * PATH_STATES + culprit.state);
    struct culprit_part *part = rows_find(&finding->parts, &sums->parts, key, sizeof *part);
    culprit.duration_ns += part->culprit.duration_ns;
    *part = (struct culprit_part){label, culprit};
}

static void add_step(void *context, const struct operation *operation, const struct path_step *step,
                     struct path_wake wake)
{
    (void)wake;
    struct sums *sums = context;
    struct finding *finding = find_finding(sums, step->bottleneck);
    const bool is_for_cpu = step->bottleneck->kind == BOTTLENECK_CPU;
    const struct thread_group *group =
        is_for_cpu ? step->bottleneck->group
                   : sums->diagnosis->why.bottlenecks.groups[step->link.thread->index];
    const enum path_state state = is_for_cpu ? PATH_RUNNING : step->link.state;
    finding->duration_ns = add_saturating(finding->duration_ns, step->duration_ns);
    finding->inferred_ns += step->link.is_inferred ? step->duration_ns : 0;
    finding->inverted_ns += step->link.is_inverted ? step->duration_ns : 0;
    if (step->link.thread == step->lock_waiter) {
        finding->unfollowed_ns += step->duration_ns;
    } else if (group != NULL) {
        struct culprit *culprit = rows_find(&finding->culprits, &sums->culprits,
                                            key_of(sums, finding, group, state), sizeof *culprit);
        *culprit = (struct culprit){group, state, culprit->duration_ns + step->duration_ns};
        if (sums->diagnosis->why.will_draw)
            add_part(sums, finding, operation_name(operation),
                     (struct culprit){group, state, step->duration_ns});
    }
}

static void add_path(void *context, const struct path *path)
{
    struct sums *sums = context;
    struct diagnosis *diagnosis = sums->diagnosis;
    const struct operation *operation = &path->operation;
    const struct thread_group *group = diagnosis->why.bottlenecks.groups[operation->thread->index];
    const struct event_label *label = operation_name(operation);
    diagnosis->total_ns = add_saturating(diagnosis->total_ns, operation->duration_ns);
    for (size_t i = 0; i < path->shares.count; i++) {
        const struct share *share = path->shares.items[i];
        struct finding *finding = find_finding(sums, share->bottleneck);
        struct victim *victim =
            rows_find(&finding->victims, &sums->victims, key_of(sums, finding, group, label->index),
                      sizeof *victim);
        *victim = (struct victim){group, label, victim->count + 1,
                                  victim->duration_ns + share->duration_ns};
        finding->operations++;
        if (share->duration_ns > finding->worst_ns ||
            (share->duration_ns == finding->worst_ns &&
             operation->rank < finding->worst.operation.rank)) {
            finding->worst_ns = share->duration_ns;
            finding->worst.operation = *operation;
        }
    }
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = row_at(left);
    const struct finding *b = row_at(right);
    return or_else(ascending(b->duration_ns, a->duration_ns),
                   bottleneck_compare(a->bottleneck, b->bottleneck));
}

static int compare_victims(const void *left, const void *right)
{
    const struct victim *a = row_at(left);
    const struct victim *b = row_at(right);
    return or_else(
        or_else(ascending(b->duration_ns, a->duration_ns),
                thread_group_compare(a->group, b->group)),
        or_else(strcmp(a->label->name->text, b->label->name->text), ascending(b->count, a->count)));
}

int diagnosis_order_culprits(const struct culprit *a, const struct culprit *b)
{
    return or_else(
        ascending(b->duration_ns, a->duration_ns),
        or_else(thread_group_compare(a->group, b->group), ascending(a->state, b->state)));
}

static int compare_culprits(const void *left, const void *right)
{
    return diagnosis_order_culprits(row_at(left), row_at(right));
}

static void add_stroke(void *context, const struct operation *operation,
                       const struct path_step *step, struct path_wake wake)
{
    const struct sums *sums = context;
    struct worst_case *worst = map_get(&sums->worst, operation->rank);
    sketch_add(&worst->sketch, sums->diagnosis->why.trace->scratch, step, wake);
}

static void add_verdict(void *context, const struct path *path)
{
    const struct sums *sums = context;
    struct worst_case *worst = map_get(&sums->worst, path->operation.rank);
    if (sums->diagnosis->why.will_draw)
        worst->path = *path;
    for (size_t i = 0; i < worst->findings.count; i++)
        ((struct finding *)worst->findings.items[i])->worst = why_verdict_of(path);
}

// Causes take memory and time for each operation, so only the worst get them, in a second sweep.
static void explain_worst(struct sums *sums)
{
    struct diagnosis *diagnosis = sums->diagnosis;
    struct why *why = &diagnosis->why;
    struct sorter *worst = operations_new_sorter(why->trace);
    struct list cases = {0};
    for (size_t i = 0; i < diagnosis->shown; i++) {
        struct finding *finding = diagnosis->findings.items[i];
        struct worst_case *worst_case =
            rows_find(&cases, &sums->worst, finding->worst.operation.rank, sizeof *worst_case);
        if (worst_case->findings.count == 0)
            operations_add_to_sorter(worst, finding->worst.operation);
        list_add(&worst_case->findings, why->trace->heap, finding);
        finding->worst_case = worst_case;
    }
    const struct path_observer for_page = {sums, add_stroke, add_verdict, DETAIL_KEPT_CAUSES, true};
    const struct path_observer for_text = {sums, NULL, add_verdict, DETAIL_CAUSES, false};
    sorter_rewind(why->changes);
    path_sweep(&why->bottlenecks, why->changes, worst, why->will_draw ? &for_page : &for_text);
}

void diagnose(struct diagnosis *diagnosis, uint64_t usual)
{
    struct why *why = &diagnosis->why;
    struct sums sums = {.diagnosis = diagnosis};
    map_init(&sums.findings, why->trace->heap);
    map_init(&sums.victims, why->trace->heap);
    map_init(&sums.culprits, why->trace->heap);
    map_init(&sums.parts, why->trace->heap);
    map_init(&sums.worst, why->trace->heap);
    if (why->will_draw)
        why->overview = overview_new(why->trace, STRIP_COLUMNS);
    struct sorter *operations = why_read_trace(why, FOR_DIAGNOSIS, UINT64_MAX);
    sorter_rewind(why->changes);
    path_sweep(&why->bottlenecks, why->changes, operations,
               &(struct path_observer){&sums, add_step, add_path, DETAIL_SHARES, false});

    why->top = rows_wanted(why->trace->selection.options, usual);
    diagnosis->shown = (size_t)min_u64(diagnosis->findings.count, why->top);
    rows_sort_first(&diagnosis->findings,
                    (size_t)max_u64(diagnosis->shown, DIAGNOSIS_RANKED_FINDINGS), compare_findings);
    for (size_t i = 0; i < diagnosis->shown; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        rows_sort(&finding->victims, compare_victims);
        rows_sort(&finding->culprits, compare_culprits);
    }
    explain_worst(&sums);
}
