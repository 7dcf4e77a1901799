#include "fxt/record.h"

#include "fxt/names.h"

bool fxt_parse_cpu_name(struct fxt_text name, uint16_t *cpu)
{
    const size_t prefix = strlen(FXT_CPU_THREAD_PREFIX);
    uint32_t number = 0;
    size_t at = prefix;
    for (;
         at < name.length && name.bytes[at] >= '0' && name.bytes[at] <= '9' && number <= UINT16_MAX;
         at++)
        number = number * 10 + (uint32_t)(name.bytes[at] - '0');
    *cpu = (uint16_t)number;
    return at == name.length && at > prefix && number <= UINT16_MAX &&
           memcmp(name.bytes, FXT_CPU_THREAD_PREFIX, prefix) == 0;
}

const struct fxt_decoded_arg *fxt_switch_weight(const struct fxt_record *record, bool is_incoming)
{
    const struct fxt_decoded_arg *weight =
        fxt_find_arg(record, is_incoming ? FXT_KEY_INCOMING_WEIGHT : FXT_KEY_OUTGOING_WEIGHT);
    return weight != NULL && weight->type == FXT_ARG_INT32 ? weight : NULL;
}

struct fxt_koids fxt_thread_object_koids(const struct fxt_record *record)
{
    const struct fxt_decoded_arg *process = fxt_find_arg(record, FXT_KEY_PROCESS);
    const bool is_given = process != NULL && process->type == FXT_ARG_KOID;
    return (struct fxt_koids){is_given ? process->value : 0, record->id};
}

const char *fxt_mistyped_arg(const struct fxt_record *record)
{
    const bool is_switch = record->kind == FXT_KIND_SWITCH;
    const bool is_wakeup = record->kind == FXT_KIND_WAKEUP;
    const bool is_thread =
        record->kind == FXT_KIND_KERNEL_OBJECT && record->type == FXT_OBJECT_THREAD;
    for (const struct fxt_decoded_arg *arg = record->args; arg < record->args + record->arg_count;
         arg++) {
        if (is_switch && arg->type != FXT_ARG_INT32 &&
            fxt_text_is(arg->name, FXT_KEY_INCOMING_WEIGHT))
            return FXT_KEY_INCOMING_WEIGHT;
        if (is_switch && arg->type != FXT_ARG_INT32 &&
            fxt_text_is(arg->name, FXT_KEY_OUTGOING_WEIGHT))
            return FXT_KEY_OUTGOING_WEIGHT;
        if (is_wakeup && arg->type != FXT_ARG_INT32 && fxt_text_is(arg->name, "weight"))
            return "weight";
        if (is_wakeup && arg->type != FXT_ARG_KOID && fxt_text_is(arg->name, FXT_KEY_WAKER))
            return FXT_KEY_WAKER;
        if (is_thread && arg->type != FXT_ARG_KOID && fxt_text_is(arg->name, FXT_KEY_PROCESS))
            return FXT_KEY_PROCESS;
    }
    return NULL;
}
