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
    bool is_converted;
    bool has_damage;
    bool tells_loss;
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
    output.is_converted = ktrace2fxt_feed(converter, bytes, size) == KTRACE2FXT_OK &&
                          ktrace2fxt_finish(converter) == KTRACE2FXT_OK;
    output.is_buffer =
        output.is_converted && strcmp(ktrace2fxt_generation(converter), "fxt-kernel") == 0;
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(converter, i)) != NULL; i++) {
        output.has_damage |= warning->is_damage;
        output.tells_loss |=
            strstr("buffer-full records-dropped tracing-paused missing-switch missing-records",
                   warning->code) != NULL;
    }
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

static bool is_in_doubt(const struct model_trace *trace, uint64_t cpu, uint64_t from, uint64_t to)
{
    for (const struct model_doubt *doubt = trace->doubts;
         doubt < trace->doubts + trace->doubt_count; doubt++) {
        if ((doubt->cpus >> cpu & 1) != 0 && from <= doubt->to && to >= doubt->from)
            return true;
    }
    return false;
}

static bool gains_time(const struct repaired *output, const struct model_trace *trace)
{
    uint64_t ticks[MODEL_THREADS] = {0};
    uint64_t since[MODEL_THREADS] = {0};
    for (const uint8_t *record = output->bytes; record < output->bytes + output->size;
         record += (load_le64(record) >> 4 & 0xfff) * 8) {
        if (load_le64(record) % 16 != 8 || load_le64(record) >> 60 != 1)
            continue;
        const uint64_t now = load_le64(record + 8);
        const uint64_t out = load_le64(record + 16) - MODEL_FIRST_TID;
        const uint64_t in = load_le64(record + 24) - MODEL_FIRST_TID;
        if (out < MODEL_THREADS &&
            !is_in_doubt(trace, load_le64(record) >> 20 & 0xf, since[out], now))
            ticks[out] += now - since[out];
        if (in < MODEL_THREADS)
            since[in] = now;
    }
    for (size_t i = 0; i < MODEL_THREADS; i++) {
        if (ticks[i] > trace->cpu_ticks[i])
            return true;
    }
    return false;
}

static const char *judge(const struct repaired *output, const struct model_trace *trace)
{
    if (!output->is_converted || output->is_buffer == trace->is_of_provider)
        return "the trace was refused, or taken for another kind";
    if (output->has_damage && trace->doubt_count == 0)
        return "what a kernel wrote is said to be damaged";
    if (trace->has_evidence && !output->tells_loss)
        return "a loss is not told";
    if (gains_time(output, trace))
        return "a thread has more CPU time than it had";
    return trace->is_of_provider ? own_check(output->bytes, output->size)
                                 : fault_of_output(output, trace->bytes, trace->size);
}

const char *repair_fault_of_model(const struct model_trace *trace)
{
    if (trace->size == 0)
        return NULL;
    const struct repaired output = repair(trace->bytes, trace->size);
    const char *fault = judge(&output, trace);
    free(output.bytes);
    return fault;
}
