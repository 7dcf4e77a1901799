#include "ktrace/survey.h"

#include "ktrace/evidence.h"

// A real kernel names over a hundred syscalls. A name missing from a shorter list shows little.
enum {
    FULL_SYSCALL_LIST = 50,
    TELLING_DEATHS = 4,
};

enum {
    OLD_HW_FAULT = 0x10,
    HW_FAULT = 0x20
};

static size_t count_exact(const struct head *head, size_t size, enum ktrace_era era)
{
    struct ktrace_framer framer;
    ktrace_framer_init(&framer, era);
    struct ktrace_frame frame;
    size_t count = 0;
    for (size_t at = 0; ktrace_next_exact(&framer, head->bytes, size, &at, &frame);
         at += frame.size)
        count++;
    return count;
}

// The numbering that explains the most records.
static enum ktrace_era find_numbering(const struct head *head)
{
    const size_t enough_after_header = 16384;
    const bool has_header = ktrace_starts_capture(head->bytes, head->size);
    if (has_header && load_le32(head->bytes) == KTRACE_VERSION_1_TAG)
        return KTRACE_ERA_MAGENTA_V1;
    const size_t size = has_header ? min_size(head->size, enough_after_header) : head->size;
    const size_t today = count_exact(head, size, KTRACE_ERA_2019);
    const size_t early = count_exact(head, size, KTRACE_ERA_MAGENTA_V2);
    if (!has_header &&
        count_exact(head, size, KTRACE_ERA_MAGENTA_V1) > (today > early ? today : early))
        return KTRACE_ERA_MAGENTA_V1;
    return early > today ? KTRACE_ERA_MAGENTA_V2 : KTRACE_ERA_2019;
}

static bool saw_state(const struct evidence *evidence, uint32_t state)
{
    return (evidence->states_seen >> state & 1) != 0;
}

// The latest era with the old switch word that nothing speaks against.
static enum ktrace_era date_old_kernel(const struct evidence *evidence)
{
    if (evidence->has_vcpu_records)
        return KTRACE_ERA_2018_03;
    const bool has_names = evidence->syscall_names > 0;
    const bool has_new_flags = (evidence->fault_flags_seen & HW_FAULT) != 0;
    const bool has_oldest_flags =
        evidence->has_faults && (evidence->fault_flags_seen & (HW_FAULT | OLD_HW_FAULT)) == 0;
    const bool has_second_states =
        evidence->has_port_cancel || evidence->has_job_set_policy || saw_state(evidence, 6);

    if (!has_second_states && !has_new_flags &&
        (has_names || has_oldest_flags || saw_state(evidence, 0)))
        return evidence->has_faults && !has_oldest_flags ? KTRACE_ERA_2017_03 : KTRACE_ERA_2016_09;
    if (has_names && !evidence->has_job_set_policy && !has_new_flags)
        return KTRACE_ERA_2017_04_03;
    if (evidence->has_faults && !has_new_flags)
        return KTRACE_ERA_2017_04_13;
    if (evidence->has_faults && !evidence->has_fault_exits && !evidence->has_wait_queues)
        return KTRACE_ERA_2017_10;
    return KTRACE_ERA_2017_11;
}

static enum ktrace_era date_kernel(const struct evidence *evidence, bool *is_assumed)
{
    if (evidence->old_switches > evidence->new_switches) {
        *is_assumed = evidence->syscall_names == 0 && !evidence->has_vcpu_records &&
                      !evidence->has_faults && !saw_state(evidence, 0) && !saw_state(evidence, 6);
        return date_old_kernel(evidence);
    }
    if (evidence->has_deadlines && !evidence->has_addresses && evidence->earliest < KTRACE_ERA_2021)
        return KTRACE_ERA_2021;
    if (evidence->earliest >= KTRACE_ERA_2019)
        return evidence->earliest;

    const bool has_full_list =
        evidence->syscall_names >= FULL_SYSCALL_LIST && !evidence->names_are_damaged;
    const bool lacks_later_names =
        has_full_list || (!evidence->names_are_damaged &&
                          (evidence->has_port_cancel || evidence->has_job_set_policy));
    const bool dies_in_state_6 =
        evidence->deaths >= TELLING_DEATHS && !evidence->runs_after_state_6;
    if (!lacks_later_names && !dies_in_state_6 && !evidence->sleeps_in_state_4 &&
        !evidence->waits_and_exits_share_names) {
        *is_assumed = true;
        return KTRACE_ERA_2019;
    }
    if (has_full_list && evidence->new_switches == 0 && !evidence->has_vcpu_records)
        return date_old_kernel(evidence);
    return evidence->has_vcpu_records && !evidence->has_exit_names ? KTRACE_ERA_2018_05
                                                                   : KTRACE_ERA_2018_09;
}

static bool may_be_idle(const struct surveyed_thread *thread)
{
    return thread->has_run && !thread->is_named && !thread->blocks_or_moves;
}

// Without priorities or names, a CPU's idle thread is the kernel thread that never leaves that
// CPU, never blocks, and is preempted most. Returns whether one was chosen so.
static bool find_idle_threads(struct ktrace_kernel *kernel, const struct evidence *evidence)
{
    const struct surveyed_thread *chosen[KTRACE_MAX_CPUS] = {0};
    bool has_named_idle = false;
    for (size_t i = 0; i < evidence->thread_count; i++) {
        const struct surveyed_thread *thread = &evidence->threads[i];
        const struct surveyed_thread **rival = &chosen[thread->cpu];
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

static void choose_architecture(struct ktrace_kernel *kernel, const struct evidence *evidence,
                                const struct ktrace_choice *choice, struct warnings *warnings)
{
    kernel->architecture =
        evidence->shows_arm64 && !evidence->shows_x86 ? KTRACE_ARM64 : KTRACE_X86;
    if (choice->has_architecture)
        kernel->architecture = choice->architecture;
    else if (!evidence->shows_arm64 && !evidence->shows_x86 && evidence->has_low_vectors)
        add_warning(warnings, WARN_ASSUMED_ARCHITECTURE, 0,
                    "nothing shows the architecture; assumed x86, where vectors below 32 are "
                    "exceptions (--generation arm64 overrides this)");
}

void ktrace_survey(struct ktrace_kernel *kernel, const struct head *head,
                   const struct ktrace_choice *choice, uint64_t given_rate, struct heap *heap,
                   struct warnings *warnings)
{
    struct ktrace_framer framer;
    ktrace_framer_init(&framer, choice->has_era ? choice->era : find_numbering(head));
    struct evidence *evidence = heap_alloc(heap, 1, sizeof(struct evidence));
    gather_evidence(evidence, &framer, head);

    bool is_assumed = false;
    const bool is_settled = choice->has_era || framer.era < KTRACE_ERA_2016_09;
    const enum ktrace_era era = is_settled ? framer.era : date_kernel(evidence, &is_assumed);
    const uint32_t ipt_number = evidence->number_after_process_create;
    *kernel = (struct ktrace_kernel){
        .era = era,
        .ticks_per_second =
            evidence->ticks_per_ms <= NS_PER_SECOND ? evidence->ticks_per_ms * 1000 : 0,
        .cpu_count = evidence->cpu_count,
        .ipt_process_number = era < KTRACE_ERA_2017_10 ? ipt_number : 0,
        .faults_have_exits = era >= KTRACE_ERA_2017_11 || evidence->has_fault_exits,
        .switches_have_deadlines =
            era >= KTRACE_ERA_2021 && (choice->has_era || !evidence->has_addresses),
        .wrapped_states_are_raw = evidence->has_raw_wrapped_states,
        .may_have_padding = era >= KTRACE_ERA_2021 || evidence->syscall_names < FULL_SYSCALL_LIST,
        .has_small_koids = evidence->lowest_koid != 0 && evidence->lowest_koid < KTRACE_FIRST_KOID,
    };

    if (given_rate != 0)
        kernel->ticks_per_second = given_rate;
    ktrace_clocks_estimate(kernel, &evidence->handovers, heap);
    // The numberings agree on the states below these.
    if (is_assumed && (saw_state(evidence, 5) || saw_state(evidence, 6)))
        add_warning(warnings, WARN_ASSUMED_GENERATION, 0,
                    "nothing shows how this kernel numbers thread states; assumed generation %s "
                    "(--generation overrides this)",
                    ktrace_era_name(era));
    choose_architecture(kernel, evidence, choice, warnings);
    if (evidence->old_switches > 0 && era < KTRACE_ERA_2018_09 &&
        find_idle_threads(kernel, evidence))
        add_warning(warnings, WARN_ASSUMED_IDLE, 0,
                    "this kernel does not say which threads are idle; assumed on each CPU the "
                    "kernel thread that never blocks or moves");
    heap_free(heap, evidence);
}
