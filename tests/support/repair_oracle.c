#include "support/repair_oracle.h"

#include "base/bytes.h"
#include "ktrace2fxt.h"
#include "support/own_check.h"
#include "support/slow_repair.h"

#include <stdlib.h>
#include <string.h>

struct repaired {
    uint8_t *bytes;
    size_t size;
    bool is_buffer;
    bool has_damage;
};

static bool keep(void *context, const void *bytes, size_t size)
{
    struct repaired *output = context;
    uint8_t *grown = realloc(output->bytes, output->size + size);
    if (grown == NULL)
        abort();
    memcpy(grown + output->size, bytes, size);
    output->bytes = grown;
    output->size += size;
    return true;
}

static struct repaired repair(const uint8_t *bytes, size_t size)
{
    struct repaired output = {0};
    struct ktrace2fxt *converter = ktrace2fxt_new(keep, &output);
    if (converter == NULL)
        abort();
    output.is_buffer = ktrace2fxt_feed(converter, bytes, size) == KTRACE2FXT_OK &&
                       ktrace2fxt_finish(converter) == KTRACE2FXT_OK &&
                       strcmp(ktrace2fxt_generation(converter), "fxt-kernel") == 0;
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(converter, i)) != NULL; i++)
        output.has_damage |= warning->is_damage;
    ktrace2fxt_free(converter);
    return output;
}

static const char *fault_of_output(const struct repaired *output, const uint8_t *bytes, size_t size)
{
    struct repaired slow = {0};
    slow_repair(bytes, size, keep, &slow);
    const bool is_same =
        slow.size == output->size && memcmp(slow.bytes, output->bytes, slow.size) == 0;
    free(slow.bytes);
    return is_same ? own_check(output->bytes, output->size) : "a fast path changed the output";
}

const char *repair_fault_of_bytes(const uint8_t *bytes, size_t size)
{
    const struct repaired output = repair(bytes, size);
    const char *fault = output.is_buffer ? fault_of_output(&output, bytes, size) : NULL;
    free(output.bytes);
    return fault;
}

static bool gains_time(const struct repaired *output, const struct model_trace *trace)
{
    uint64_t ticks[MODEL_THREADS] = {0};
    for (const uint8_t *record = output->bytes; record < output->bytes + output->size;
         record += (load_le64(record) >> 4 & 0xfff) * 8) {
        if (load_le64(record) % 16 != 8 || load_le64(record) >> 60 != 1)
            continue;
        const uint64_t out = load_le64(record + 16) - MODEL_FIRST_TID;
        const uint64_t in = load_le64(record + 24) - MODEL_FIRST_TID;
        if (out < MODEL_THREADS)
            ticks[out] += load_le64(record + 8);
        if (in < MODEL_THREADS)
            ticks[in] -= load_le64(record + 8);
    }
    for (size_t i = 0; i < MODEL_THREADS; i++) {
        if (ticks[i] > trace->cpu_ticks[i])
            return true;
    }
    return false;
}

const char *repair_fault_of_model(const struct model_trace *trace)
{
    if (trace->size == 0)
        return NULL;
    const struct repaired output = repair(trace->bytes, trace->size);
    const bool gains = !trace->may_hide_loss && gains_time(&output, trace);
    const char *fault = !output.is_buffer                         ? "the buffer was refused"
                        : output.has_damage && !trace->has_losses ? "a whole buffer is damaged"
                        : gains ? "a thread has more CPU time than it had"
                                : fault_of_output(&output, trace->bytes, trace->size);
    free(output.bytes);
    return fault;
}
