#include "ktrace/records/header.h"

size_t ktrace_count_chain(const struct ktrace_framer *framer, const uint8_t *bytes, size_t size,
                          size_t *at, size_t enough)
{
    size_t count = 0;
    while (count < enough && size - *at >= KTRACE_TINY_SIZE) {
        const struct ktrace_frame frame = ktrace_frame_at(framer, bytes + *at, size - *at);
        if (frame.fit != KTRACE_FIT_EXACT || frame.size > size - *at)
            break;
        *at += frame.size;
        count++;
    }
    return count;
}

bool ktrace_holds_records(const uint8_t *bytes, size_t size)
{
    const size_t convincing = 8;
    const enum ktrace_generation generations[] = {KTRACE_GEN_2019, KTRACE_GEN_MAGENTA_V2,
                                                  KTRACE_GEN_MAGENTA_V1};
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        struct ktrace_framer framer;
        ktrace_framer_init(&framer, generations[i]);
        for (size_t start = 0; start < size; start += KTRACE_ALIGNMENT) {
            size_t end = start;
            const size_t count = ktrace_count_chain(&framer, bytes, size, &end, convincing);
            if (count == convincing || (count > 0 && start <= KTRACE_HEADER_SIZE && end == size))
                return true;
        }
    }
    return false;
}

bool ktrace_has_header(const uint8_t *bytes, size_t size)
{
    if (size < sizeof(uint32_t))
        return false;
    if (load_le32(bytes) == KTRACE_VERSION_2_TAG)
        return true;
    return load_le32(bytes) == KTRACE_VERSION_1_TAG && size >= KTRACE_QUAD_SIZE &&
           load_le32(bytes + KTRACE_VERSION_AT) == KTRACE_VERSION_1;
}

size_t ktrace_leading_bytes(const uint8_t *bytes, size_t size)
{
    if (ktrace_has_header(bytes, size))
        return 0;
    for (size_t at = 1; at < size; at++) {
        // After records, a header is that of a second capture.
        if (ktrace_starts_capture(bytes + at, size - at))
            return ktrace_holds_records(bytes, at) ? 0 : at;
    }
    return 0;
}
