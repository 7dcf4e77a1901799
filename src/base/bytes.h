// Little-endian loads and small arithmetic that every layer needs. The loads work at any
// alignment and on any host; compilers turn each into one instruction.
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define NS_PER_SECOND UINT64_C(1000000000)

// Compilers know the answer, and keep only one side of a branch on it.
static inline bool host_is_little_endian(void)
{
    const uint32_t one = 1;
    return *(const uint8_t *)&one == 1;
}

// Joining bytes ends as one instruction too, but looks too long to a compiler that inlines.
static inline uint32_t load_le32(const uint8_t *bytes)
{
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return host_is_little_endian() ? word
                                   : (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 |
                                         (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint64_t join_words(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t load_le64(const uint8_t *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return host_is_little_endian() ? word : join_words(load_le32(bytes + 4), load_le32(bytes));
}

static inline void store_le64(uint8_t *bytes, uint64_t word)
{
    memcpy(bytes, &word, sizeof word);
    for (size_t i = 0; i < sizeof word && !host_is_little_endian(); i++)
        bytes[i] = (uint8_t)(word >> 8 * i);
}

// For a record's few words, where calling memcpy() would take longer.
static inline void copy_short(uint8_t *to, const uint8_t *from, size_t size)
{
    const size_t pair = 2 * sizeof(uint64_t);
    if (size < pair || size > 4 * pair) {
        memcpy(to, from, size);
        return;
    }
    // The pieces may overlap, so that the size decides no branch.
    const size_t second = size > 2 * pair ? pair : 0;
    memcpy(to, from, pair);
    memcpy(to + second, from + second, pair);
    memcpy(to + size - pair - second, from + size - pair - second, pair);
    memcpy(to + size - pair, from + size - pair, pair);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t subtract_saturating(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

#endif
