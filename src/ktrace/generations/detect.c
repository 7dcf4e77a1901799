#include "ktrace/generations/detect.h"

#include "ktrace/generations/generation_hints.h"

// A real kernel names over a hundred syscalls. A name missing from a shorter list shows little.
enum {
    FULL_SYSCALL_LIST = 50,
    CONVINCING_DEATHS = 4,
};

enum {
    OLD_HW_FAULT = 0x10,
    HW_FAULT = 0x20
};

static size_t count_exact(const struct head *head, size_t size, enum ktrace_generation generation)
{
    struct ktrace_framer framer;
    ktrace_framer_init(&framer, generation);
    struct ktrace_frame frame;
    size_t count = 0;
    for (size_t at = 0; ktrace_next_exact(&framer, head->bytes, size, &at, &frame);
         at += frame.size)
        count++;
    return count;
}

// The numbering that explains the most records.
static enum ktrace_generation find_numbering(const struct head *head)
{
    const size_t enough_after_header = 16384;
    const bool has_header = ktrace_starts_capture(head->bytes, head->size);
    if (has_header && load_le32(head->bytes) == KTRACE_VERSION_1_TAG)
        return KTRACE_GEN_MAGENTA_V1;
    const size_t size = has_header ? min_size(head->size, enough_after_header) : head->size;
    const size_t today = count_exact(head, size, KTRACE_GEN_2019);
    const size_t early = count_exact(head, size, KTRACE_GEN_MAGENTA_V2);
    if (!has_header &&
        count_exact(head, size, KTRACE_GEN_MAGENTA_V1) > (today > early ? today : early))
        return KTRACE_GEN_MAGENTA_V1;
    return early > today ? KTRACE_GEN_MAGENTA_V2 : KTRACE_GEN_2019;
}

static bool saw_state(const struct generation_hints *hints, uint32_t state)
{
    return (hints->states_seen >> state & 1) != 0;
}

// The latest generation with the old switch word that nothing speaks against.
static enum ktrace_generation date_old_kernel(const struct generation_hints *hints)
{
    if (hints->has_vcpu_records)
        return KTRACE_GEN_2018_03;
    const bool has_names = hints->syscall_names > 0;
    const bool has_new_flags = (hints->fault_flags_seen & HW_FAULT) != 0;
    const bool has_oldest_flags =
        hints->has_faults && (hints->fault_flags_seen & (HW_FAULT | OLD_HW_FAULT)) == 0;
    const bool has_second_states =
        hints->has_port_cancel || hints->has_job_set_policy || saw_state(hints, 6);

    if (!has_second_states && !has_new_flags &&
        (has_names || has_oldest_flags || saw_state(hints, 0)))
        return hints->has_faults && !has_oldest_flags ? KTRACE_GEN_2017_03 : KTRACE_GEN_2016_09;
    if (has_names && !hints->has_job_set_policy && !has_new_flags)
        return KTRACE_GEN_2017_04_03;
    if (hints->has_faults && !has_new_flags)
        return KTRACE_GEN_2017_04_13;
    if (hints->has_faults && !hints->has_fault_exits && !hints->has_wait_queues)
        return KTRACE_GEN_2017_10;
    return KTRACE_GEN_2017_11;
}

static enum ktrace_generation date_kernel(const struct generation_hints *hints, bool *is_assumed)
{
    if (hints->old_switches > hints->new_switches) {
        *is_assumed = hints->syscall_names == 0 && !hints->has_vcpu_records && !hints->has_faults &&
                      !saw_state(hints, 0) && !saw_state(hints, 6);
        return date_old_kernel(hints);
    }
    if (hints->has_deadlines && !hints->has_addresses && hints->earliest < KTRACE_GEN_2021)
        return KTRACE_GEN_2021;
    if (hints->earliest >= KTRACE_GEN_2019)
        return hints->earliest;

    const bool has_full_list =
        hints->syscall_names >= FULL_SYSCALL_LIST && !hints->names_are_damaged;
    const bool lacks_later_names =
        has_full_list ||
        (!hints->names_are_damaged && (hints->has_port_cancel || hints->has_job_set_policy));
    const bool dies_in_state_6 = hints->deaths >= CONVINCING_DEATHS && !hints->runs_after_state_6;
    if (!lacks_later_names && !dies_in_state_6 && !hints->sleeps_in_state_4 &&
        !hints->waits_and_exits_share_names) {
        *is_assumed = true;
        return KTRACE_GEN_2019;
    }
    if (has_full_list && hints->new_switches == 0 && !hints->has_vcpu_records)
        return date_old_kernel(hints);
    return hints->has_vcpu_records && !hints->has_exit_names ? KTRACE_GEN_2018_05
                                                             : KTRACE_GEN_2018_09;
}

static bool may_be_idle(const struct kernel_thread_hint *thread)
{
    return thread->has_run && !thread->is_named && !thread->blocks_or_moves;
}

// Without priorities or names, a CPU's idle thread is the kernel thread that never leaves that
// CPU, never blocks, and is preempted most. Returns whether one was chosen so.
static bool find_idle_threads(struct ktrace_kernel *kernel, const struct generation_hints *hints)
{
    const struct kernel_thread_hint *chosen[KTRACE_MAX_CPUS] = {0};
    bool has_named_idle = false;
    for (size_t i = 0; i < hints->thread_count; i++) {
        const struct kernel_thread_hint *thread = &hints->threads[i];
        const struct kernel_thread_hint **rival = &chosen[thread->cpu];
        if (thread->is_named_idle && kernel->idle_count < KTRACE_MAX_CPUS) {
            kernel->idle_addresses[kernel->idle_count++] = thread->address;
            has_named_idle = true;
        } else if (may_be_idle(thread) &&
                   (*rival == NULL || thread->preemptions > (*rival)->preemptions)) {
            *rival = thread;
        }
    }
    for (size_t cpu = 0; cpu < KTRACE_MAX_CPUS && !has_named_idle; cpu++) {
        if (chosen[cpu] != NULL)
            kernel->idle_addresses[kernel->idle_count++] = chosen[cpu]->address;
    }
    return !has_named_idle && kernel->idle_count > 0;
}

static void choose_architecture(struct ktrace_kernel *kernel, const struct generation_hints *hints,
                                const struct ktrace_choice *choice, struct diagnostics *diagnostics)
{
    kernel->architecture = hints->shows_arm64 && !hints->shows_x86 ? KTRACE_ARM64 : KTRACE_X86;
    if (choice->has_architecture)
        kernel->architecture = choice->architecture;
    else if (!hints->shows_arm64 && !hints->shows_x86 && hints->has_low_vectors)
        diagnostics_add(diagnostics, DIAG_ASSUMED_ARCHITECTURE, 0,
                        "nothing shows the architecture; assumed x86, where vectors below 32 are "
                        "exceptions (--generation arm64 overrides this)");
}

void ktrace_detect(struct ktrace_kernel *kernel, const struct head *head,
                   const struct ktrace_choice *choice, uint64_t given_rate, struct heap *heap,
                   struct diagnostics *diagnostics)
{
    struct ktrace_framer framer;
    ktrace_framer_init(&framer, choice->has_generation ? choice->generation : find_numbering(head));
    struct generation_hints *hints = heap_alloc(heap, 1, sizeof(struct generation_hints));
    generation_hints_gather(hints, &framer, head);

    bool is_assumed = false;
    const bool is_settled = choice->has_generation || framer.generation < KTRACE_GEN_2016_09;
    const enum ktrace_generation generation =
        is_settled ? framer.generation : date_kernel(hints, &is_assumed);
    const uint32_t ipt_number = hints->number_after_process_create;
    *kernel = (struct ktrace_kernel){
        .generation = generation,
        .ticks_per_second = hints->ticks_per_ms <= NS_PER_SECOND ? hints->ticks_per_ms * 1000 : 0,
        .cpu_count = hints->cpu_count,
        .ipt_process_number = generation < KTRACE_GEN_2017_10 ? ipt_number : 0,
        .faults_have_exits = generation >= KTRACE_GEN_2017_11 || hints->has_fault_exits,
        .switches_have_deadlines =
            generation >= KTRACE_GEN_2021 && (choice->has_generation || !hints->has_addresses),
        .wrapped_states_are_raw = hints->has_raw_wrapped_states,
        .may_have_padding =
            generation >= KTRACE_GEN_2021 || hints->syscall_names < FULL_SYSCALL_LIST,
        .has_small_koids = hints->lowest_koid != 0 && hints->lowest_koid < KTRACE_FIRST_KOID,
    };

    if (given_rate != 0)
        kernel->ticks_per_second = given_rate;
    ktrace_clocks_estimate(kernel, &hints->handovers, heap);
    // The numberings agree on the states below these.
    if (is_assumed && (saw_state(hints, 5) || saw_state(hints, 6)))
        diagnostics_add(
            diagnostics, DIAG_ASSUMED_GENERATION, 0,
            "nothing shows how this kernel numbers thread states; assumed generation %s "
            "(--generation overrides this)",
            ktrace_generation_name(generation));
    choose_architecture(kernel, hints, choice, diagnostics);
    if (hints->old_switches > 0 && generation < KTRACE_GEN_2018_09 &&
        find_idle_threads(kernel, hints))
        diagnostics_add(diagnostics, DIAG_ASSUMED_IDLE, 0,
                        "this kernel does not say which threads are idle; assumed on each CPU the "
                        "kernel thread that never blocks or moves");
    heap_free(heap, hints);
}
