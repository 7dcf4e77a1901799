#include "ktrace/generations/generation_hints.h"

#include "ktrace/generations/translate.h"
#include "ktrace/records/fields.h"
#include "ktrace/records/value_names.h"

static void not_before(struct generation_hints *hints, enum ktrace_generation generation)
{
    if (generation > hints->earliest)
        hints->earliest = generation;
}

static void note_koid(struct generation_hints *hints, uint32_t koid)
{
    if (koid != 0 && (hints->lowest_koid == 0 || koid < hints->lowest_koid))
        hints->lowest_koid = koid;
}

// One damaged record can name any CPU.
static void note_cpu(struct generation_hints *hints, uint8_t cpu)
{
    if (cpu >= hints->cpu_count && hints->has_named_cpu[cpu])
        hints->cpu_count = cpu + 1U;
    hints->has_named_cpu[cpu] = true;
}

static struct kernel_thread_hint *find_thread(struct generation_hints *hints, uint32_t address)
{
    for (size_t i = 0; i < hints->thread_count; i++) {
        if (hints->threads[i].address == address)
            return &hints->threads[i];
    }
    // Past the limit the last entry serves all the rest, and is of no use.
    if (hints->thread_count < MAX_HINTED_THREADS)
        hints->thread_count++;
    struct kernel_thread_hint *thread = &hints->threads[hints->thread_count - 1];
    *thread = (struct kernel_thread_hint){
        .address = address,
        .blocks_or_moves = hints->thread_count == MAX_HINTED_THREADS,
    };
    return thread;
}

static struct kernel_thread_hint *note_run(struct generation_hints *hints, uint32_t address,
                                           uint8_t cpu)
{
    struct kernel_thread_hint *thread = find_thread(hints, address);
    thread->blocks_or_moves |= thread->has_run && thread->cpu != cpu;
    thread->has_run = true;
    thread->cpu = cpu;
    return thread;
}

static void note_old_switch(struct generation_hints *hints, const struct ktrace_event *event)
{
    const uint32_t state = event->b >> 16;
    hints->old_switches++;
    hints->states_seen |= 1U << state;
    if (event->a == 0)
        note_run(hints, event->d, ktrace_switch_of(event).cpu);
    if (event->id == 0) {
        struct kernel_thread_hint *thread = note_run(hints, event->c, ktrace_switch_of(event).cpu);
        thread->preemptions++;
        thread->blocks_or_moves |= state != KTRACE_STATE_READY;
    }
}

static bool has_died(const struct generation_hints *hints, uint32_t tid)
{
    for (size_t i = 0; i < min_size(hints->deaths, RECENT_DEATHS); i++) {
        if (hints->dead_tids[i] == tid)
            return true;
    }
    return false;
}

static void note_death(struct generation_hints *hints, uint32_t tid)
{
    hints->dead_tids[hints->deaths++ % RECENT_DEATHS] = tid;
}

static void note_switch(struct generation_hints *hints, const struct ktrace_event *event)
{
    const uint8_t cpu = ktrace_switch_of(event).cpu;
    const uint8_t state = ktrace_switch_of(event).state;
    // Its writer has filled in only the first half.
    if (event->a == 0 && event->b == 0 && event->d == 0)
        return;
    note_koid(hints, event->a);
    if (event->a == 0 || event->id == 0)
        hints->has_addresses = true;
    else if (event->c == 0 || event->d == 0)
        hints->has_deadlines = true;
    if (ktrace_is_old_switch_word(event->b)) {
        note_old_switch(hints, event);
    } else {
        hints->new_switches++;
        hints->states_seen |= state < KTRACE_STATES ? 1U << state : 0;
        const bool is_asleep = hints->is_in_nanosleep[cpu];
        hints->sleeps_in_state_4 |= is_asleep && state == 4;
        hints->runs_after_state_6 |= has_died(hints, event->a);
        if (state == 6 && event->id != 0)
            note_death(hints, event->id);
        if (state == KTRACE_STATE_DEATH || (is_asleep && state == KTRACE_STATE_SLEEPING))
            not_before(hints, KTRACE_GEN_2019);
    }
    hints->is_in_nanosleep[cpu] = false;
}

static void note_syscall_name(struct generation_hints *hints, uint32_t number, const char *text)
{
    hints->syscall_names++;
    hints->has_port_cancel |= strcmp(text, "port_cancel") == 0;
    hints->has_job_set_policy |= strcmp(text, "job_set_policy") == 0;
    if (strcmp(text, "nanosleep") == 0)
        hints->nanosleep_plus_1 = number + 1;
    if (strcmp(text, "pager_supply_pages") == 0)
        not_before(hints, KTRACE_GEN_2019);
}

static void note_name(struct generation_hints *hints, const struct ktrace_event *event,
                      const char *text)
{
    switch (event->kind) {
    case KTRACE_SYSCALL_NAME:
        note_syscall_name(hints, event->id, text);
        break;
    case KTRACE_KTHREAD_NAME: {
        struct kernel_thread_hint *thread = find_thread(hints, event->id);
        thread->is_named = true;
        thread->is_named_idle = strcmp(text, "idle") == 0 || strncmp(text, "idle ", 5) == 0;
        hints->has_addresses = true;
        break;
    }
    case KTRACE_THREAD_NAME:
        hints->has_deadlines |= event->a == 0;
        note_koid(hints, event->a);
        note_koid(hints, event->id);
        break;
    case KTRACE_PROC_NAME:
        note_koid(hints, event->id);
        break;
    case KTRACE_PROBE_NAME:
        if (event->id == 0)
            not_before(hints, KTRACE_GEN_2019);
        break;
    case KTRACE_VCPU_META:
    case KTRACE_VCPU_EXIT_META:
        hints->has_vcpu_records = true;
        hints->has_exit_names |= event->kind == KTRACE_VCPU_EXIT_META;
        hints->waits_and_exits_share_names |=
            event->kind == KTRACE_VCPU_META && strncmp(text, "exit:", 5) == 0;
        hints->shows_x86 |= strcmp(text, "exit:cpuid") == 0;
        hints->shows_arm64 |= strcmp(text, "exit:wfi_instruction") == 0 ||
                              strcmp(text, "exit:physical_interrupt") == 0;
        break;
    default:
        break;
    }
}

static void note_vector(struct generation_hints *hints, uint32_t vector)
{
    const uint32_t last_x86_exception = 20;
    const uint32_t apic_timer = 0xf1;
    hints->has_low_vectors |= vector <= last_x86_exception;
    hints->shows_arm64 |= (vector > last_x86_exception && vector < 32) || vector > UINT8_MAX;
    hints->shows_x86 |= vector == apic_timer;
}

static void note_ipt_order(struct generation_hints *hints, const struct ktrace_event *event)
{
    if (ktrace_tag_group(event->tag) == KTRACE_GROUP_ARCH) {
        if (hints->awaits_ipt_record && hints->number_after_process_create == 0)
            hints->number_after_process_create = ktrace_tag_number(event->tag);
        hints->shows_x86 = true;
    }
    // Only the creator's name record, and other CPUs' interrupts and syscalls, come between.
    if (ktrace_describe(event->kind)->shape != KTRACE_SHAPE_TINY)
        hints->awaits_ipt_record = event->kind == KTRACE_PROC_CREATE;
}

static void note_event(struct generation_hints *hints, const struct ktrace_event *event)
{
    const enum ktrace_kind kind = event->kind;
    uint8_t cpu = 0;
    if (ktrace_event_cpu(event, &cpu))
        note_cpu(hints, cpu);
    ktrace_clocks_see(&hints->handovers, event);
    if (ktrace_has_thread(event))
        note_koid(hints, event->id);
    note_ipt_order(hints, event);

    if (ktrace_tag_flags(event->tag) != 0 ||
        (kind >= KTRACE_INHERIT_PRIORITY_START && kind <= KTRACE_KERNEL_MUTEX_BLOCK))
        not_before(hints, KTRACE_GEN_2019);
    if (ktrace_tag_group(event->tag) >= KTRACE_GROUP_SYSCALL || kind == KTRACE_COUNTER ||
        kind == KTRACE_FLOW_STEP)
        not_before(hints, KTRACE_GEN_2020);
    hints->has_fault_exits |= kind == KTRACE_PAGE_FAULT_EXIT;
    hints->has_wait_queues |= kind >= KTRACE_KWAIT_BLOCK && kind <= KTRACE_KWAIT_UNBLOCK;
    hints->has_vcpu_records |= kind >= KTRACE_VCPU_ENTER && kind <= KTRACE_VCPU_UNBLOCK;

    if (kind == KTRACE_CONTEXT_SWITCH) {
        note_switch(hints, event);
    } else if (kind == KTRACE_IRQ_ENTER || kind == KTRACE_IRQ_EXIT) {
        note_vector(hints, ktrace_tiny_number(event));
    } else if (kind == KTRACE_SYSCALL_ENTER || kind == KTRACE_SYSCALL_EXIT) {
        hints->is_in_nanosleep[cpu] = kind == KTRACE_SYSCALL_ENTER &&
                                      ktrace_tiny_number(event) + 1 == hints->nanosleep_plus_1;
    } else if (kind == KTRACE_PAGE_FAULT) {
        hints->has_faults = true;
        hints->fault_flags_seen |= event->c;
    } else if (kind == KTRACE_TICKS_PER_MS && hints->ticks_per_ms == 0 &&
               event->offset <= KTRACE_QUAD_SIZE) {
        hints->ticks_per_ms = join_words(event->b, event->a);
    }
}

// One scheduler put the kernel's own states in wrapped switches, where 5 is a sleep, not a death.
static void note_wrapped_switch(struct generation_hints *hints, const uint8_t *record, size_t size)
{
    const size_t out_tid_at = 24;
    const size_t in_tid_at = 40;
    const uint64_t header = load_le64(record);
    const uint64_t state = fxt_get(header, FXT_LEGACY_STATE);
    note_cpu(hints, (uint8_t)fxt_get(header, FXT_LEGACY_CPU));
    hints->has_raw_wrapped_states |= state > FXT_THREAD_DEAD;
    if (size < in_tid_at + FXT_WORD)
        return;
    const uint32_t incoming = load_le32(record + in_tid_at);
    note_koid(hints, incoming);
    hints->has_raw_wrapped_states |= has_died(hints, incoming);
    if (state == FXT_THREAD_DEAD)
        note_death(hints, load_le32(record + out_tid_at));
}

static void note_wrapped(struct generation_hints *hints, const uint8_t *record, size_t size)
{
    const uint64_t header = load_le64(record);
    const uint64_t type = fxt_get(header, FXT_RECORD_TYPE);
    not_before(hints, KTRACE_GEN_2022);
    if (type == FXT_RECORD_SCHEDULING && fxt_get(header, FXT_SCHEDULING_TYPE) == FXT_LEGACY_SWITCH)
        note_wrapped_switch(hints, record, size);
    if (type == FXT_RECORD_KERNEL_OBJECT && size >= KTRACE_TINY_SIZE)
        note_koid(hints, load_le32(record + FXT_WORD));
    if (type == FXT_RECORD_EVENT && fxt_get(header, FXT_EVENT_THREAD) == 0 &&
        size >= KTRACE_QUAD_SIZE)
        note_koid(hints, load_le32(record + 3 * FXT_WORD));
}

// A record that is followed by no other may have lost its end, or be no record at all.
static bool is_followed(const struct ktrace_framer *framer, const struct head *head, size_t end)
{
    return head->size - end < KTRACE_ALIGNMENT ||
           ktrace_frame_at(framer, head->bytes + end, head->size - end).fit != KTRACE_FIT_NONE;
}

void generation_hints_gather(struct generation_hints *hints, const struct ktrace_framer *framer,
                             const struct head *head)
{
    struct ktrace_frame next;
    size_t next_at = 0;
    bool has_next = ktrace_next_exact(framer, head->bytes, head->size, &next_at, &next);
    bool has_events = false;
    for (size_t end = 0; has_next;) {
        const struct ktrace_frame frame = next;
        const size_t at = next_at;
        const uint8_t *record = head->bytes + at;
        // What follows a second header is another capture, perhaps of another kernel.
        if (frame.kind == KTRACE_TICKS_PER_MS && at > KTRACE_QUAD_SIZE)
            break;
        hints->names_are_damaged |= at != end && !has_events;
        has_events |= frame.time_at != 0;
        next_at = end = at + frame.size;
        has_next = ktrace_next_exact(framer, head->bytes, head->size, &next_at, &next);
        if ((!has_next || next_at != end) &&
            (frame.time_at != 0 || !ktrace_has_distinctive_tag(&frame)) &&
            !is_followed(framer, head, end))
            continue;
        if (frame.kind == KTRACE_WRAPPED_EVENT) {
            note_wrapped(hints, record + FXT_WORD, frame.size - FXT_WORD);
            continue;
        }
        struct ktrace_event event = {.offset = at};
        char text[KTRACE_MAX_NAME + 1];
        ktrace_unpack(&event, text, framer->generation, &frame, record);
        if (ktrace_is_name(frame.kind))
            note_name(hints, &event, text);
        else
            note_event(hints, &event);
    }
}
