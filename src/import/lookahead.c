#include "import/lookahead.h"

#include <string.h>

enum {
    IMMINENT = 256,
    INFERENCE_INTERVAL = 4096,
    KOID_BITS = 1 << 15
};

static uint64_t first_to_search(const struct ktrace_window *window,
                                const struct ktrace_event *event)
{
    return ktrace_window_position(window, event) + (event->kind == KTRACE_GAP);
}

struct next_switch next_switch_on(struct importer *importer, struct cpu *cpu,
                                  const struct ktrace_event *event)
{
    const struct ktrace_window *window = &importer->reader->window;
    const uint64_t start = first_to_search(window, event);
    for (cpu->searched_to = max_u64(cpu->searched_to, start); cpu->searched_to < window->added;
         cpu->searched_to++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, cpu->searched_to);
        if (ahead->kind == KTRACE_CONTEXT_SWITCH && (uint8_t)ahead->b == cpu->number)
            return (struct next_switch){ahead, cpu->last_hole > start};
        if (ends_segment(ahead))
            break;
        if (ahead->kind == KTRACE_GAP)
            cpu->last_hole = cpu->searched_to + 1;
    }
    return (struct next_switch){0};
}

const struct ktrace_event *imminent_switch(const struct importer *importer,
                                           const struct ktrace_event *event)
{
    const struct ktrace_window *window = &importer->reader->window;
    const uint64_t start = first_to_search(window, event);
    for (uint64_t position = start; position < min_u64(window->added, start + IMMINENT);
         position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, position);
        if (ahead->kind == KTRACE_CONTEXT_SWITCH)
            return ahead;
        if (ahead->kind == KTRACE_GAP)
            break;
    }
    return NULL;
}

bool find_process_of(const struct importer *importer, uint32_t koid, uint32_t *pid)
{
    const struct ktrace_window *window = &importer->reader->window;
    const uint64_t end = min_u64(window->added, window->taken + 2 * KTRACE_BATCH_SIZE);
    for (uint64_t position = window->taken; position < end; position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, position);
        if (ahead->a == koid &&
            (ahead->kind == KTRACE_THREAD_CREATE || ahead->kind == KTRACE_PROC_START)) {
            *pid = ahead->b;
            return true;
        }
    }
    return false;
}

bool interrupt_ends_soon(struct importer *importer, const struct ktrace_event *event,
                         const struct label *label)
{
    const struct ktrace_window *window = &importer->reader->window;
    const uint64_t start = first_to_search(window, event);
    for (uint64_t position = start; position < min_u64(window->added, start + IMMINENT);
         position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, position);
        const bool is_irq = ahead->kind == KTRACE_IRQ_ENTER || ahead->kind == KTRACE_IRQ_EXIT;
        if (is_irq && (uint8_t)ahead->id == (uint8_t)event->id &&
            numbered_label(&importer->labels, FAMILY_IRQ, ktrace_tiny_number(ahead))->id ==
                label->id)
            return ahead->kind == KTRACE_IRQ_EXIT;
    }
    return false;
}

// What the switches in the window involve. Koids that share a bit only cost an inference.
struct movers {
    uint64_t end;
    bool cpus[KTRACE_MAX_CPUS];
    uint8_t koids[KOID_BITS / 8];
};

static void add_koid(struct movers *movers, uint32_t koid)
{
    movers->koids[koid % KOID_BITS / 8] |= (uint8_t)(1U << koid % 8);
}

static bool may_have_koid(const struct movers *movers, uint32_t koid)
{
    return (movers->koids[koid % KOID_BITS / 8] & 1U << koid % 8) != 0;
}

static void find_movers(struct importer *importer, uint64_t start, struct movers *movers)
{
    const struct ktrace_window *window = &importer->reader->window;
    for (movers->end = start; movers->end < window->added; movers->end++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, movers->end);
        if (ends_segment(ahead))
            break;
        if (ahead->kind != KTRACE_CONTEXT_SWITCH)
            continue;
        importer->has_switches = true;
        movers->cpus[(uint8_t)ahead->b] = true;
        add_koid(movers, ahead->id);
        add_koid(movers, ahead->a);
    }
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        const struct thread *current = importer->cpus[cpu].current;
        movers->cpus[cpu] |= current != NULL;
        add_koid(movers, current != NULL ? (uint32_t)current->key : 0);
    }
}

bool infer_steady_threads(struct importer *importer, const struct ktrace_event *event,
                          uint32_t koids[KTRACE_MAX_CPUS])
{
    const struct ktrace_window *window = &importer->reader->window;
    const uint64_t start = first_to_search(window, event);
    if (start < importer->next_inference)
        return false;
    importer->next_inference = start + INFERENCE_INTERVAL;
    struct movers movers = {0};
    find_movers(importer, start, &movers);
    if (!importer->has_switches)
        return false;

    memset(koids, 0, KTRACE_MAX_CPUS * sizeof koids[0]);
    bool is_in_syscall[KTRACE_MAX_CPUS] = {0};
    uint32_t in_syscall_count = 0;
    uint32_t in_syscall_sum = 0; // with a count of 1, that CPU
    for (uint64_t position = start; position < movers.end; position++) {
        const struct ktrace_event *ahead = ktrace_window_at(window, position);
        uint8_t cpu = 0;
        const bool has_cpu = ktrace_event_cpu(ahead, &cpu);
        const bool is_entry = ahead->kind == KTRACE_SYSCALL_ENTER;
        if ((is_entry || ahead->kind == KTRACE_SYSCALL_EXIT) && !movers.cpus[cpu] &&
            is_in_syscall[cpu] != is_entry) {
            is_in_syscall[cpu] = is_entry;
            in_syscall_count += is_entry ? 1 : UINT32_MAX;
            in_syscall_sum += is_entry ? cpu : 0U - cpu;
        }
        const enum ktrace_shape shape = ktrace_describe(ahead->kind)->shape;
        const bool has_thread =
            (shape == KTRACE_SHAPE_QUAD || shape == KTRACE_SHAPE_NAMED) && !ktrace_is_on_cpu(ahead);
        if (!has_thread || may_have_koid(&movers, ahead->id) || (!has_cpu && in_syscall_count != 1))
            continue;
        cpu = has_cpu ? cpu : (uint8_t)in_syscall_sum;
        if (!movers.cpus[cpu] && koids[cpu] == 0) {
            koids[cpu] = ahead->id;
            add_koid(&movers, ahead->id);
        }
    }
    return true;
}
