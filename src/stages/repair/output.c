#include "stages/repair/output.h"

struct fxt_record *repair_decode(struct repair_output *output, const uint8_t *bytes, size_t size)
{
    struct fxt_record *record = fxt_decode(&output->decoder, bytes, size);
    record->provider = output->provider;
    return record;
}

void repair_put(struct repair_output *output, struct fxt_record *record)
{
    record->offset = output->offset += FXT_WORD;
    output->sink.put(output->sink.context, record);
}

struct fxt_record *repair_draft(struct repair_output *output, enum fxt_kind kind, uint8_t type,
                                struct fxt_koids thread, uint64_t ticks)
{
    const struct fxt_text none = fxt_text_of("");
    return fxt_draft_start(&output->draft, &(struct fxt_record){.kind = kind,
                                                                .type = type,
                                                                .thread = thread,
                                                                .ticks = ticks,
                                                                .id = output->provider,
                                                                .category = none,
                                                                .name = none});
}

void repair_put_draft(struct repair_output *output)
{
    struct fxt_record *record = &output->draft.record;
    fxt_draft_encode(&output->draft);
    record->provider = output->provider;
    record->ticks_per_second = output->ticks_per_second;
    fxt_record_set_times(record, &output->decoder.clock);
    repair_put(output, record);
}
