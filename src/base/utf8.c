#include "base/utf8.h"

#include "base/bytes.h"

#include <string.h>

size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code_point)
{
    static const uint32_t lowest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = bytes[0];
    *code_point = lead;
    if (lead < 0x80)
        return 1;
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || length > size)
        return 0;
    uint32_t value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    const bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < lowest_of_length[length] || value > 0x10ffff || is_surrogate)
        return 0;
    *code_point = value;
    return length;
}

size_t utf8_repair(char *out, size_t capacity, const uint8_t *bytes, size_t size)
{
    // Nearly every name is ASCII.
    size_t length = 0;
    for (const size_t most = min_size(size, capacity - 1);
         length < most && bytes[length] - 1U < 0x7f; length++)
        out[length] = (char)bytes[length];
    for (size_t at = length; at < size && bytes[at] != 0;) {
        uint32_t code_point = 0;
        const size_t valid = utf8_decode(bytes + at, size - at, &code_point);
        const size_t added = valid != 0 ? valid : strlen(UTF8_REPLACEMENT);
        if (length + added >= capacity)
            break;
        memcpy(out + length, valid != 0 ? (const void *)(bytes + at) : UTF8_REPLACEMENT, added);
        length += added;
        at += valid != 0 ? valid : 1;
    }
    out[length] = '\0';
    return length;
}
