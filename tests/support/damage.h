// What the tests of damaged input share.
#ifndef SUPPORT_DAMAGE_H
#define SUPPORT_DAMAGE_H

#include "support/story.h"

enum {
    MIB = 1 << 20
};

// The same numbers from the same seed, on any machine.
uint32_t next_random(uint64_t *seed);
void fill_with_noise(uint8_t *bytes, size_t size, uint64_t *seed);

// Where record number `index` of an undamaged capture starts.
size_t record_offset(const struct capture *capture, size_t index);

// Adds zeros up to a multiple of `block`.
void pad_to(struct capture *capture, size_t block);

// A copy of the first `size` bytes.
struct capture start_of(const struct capture *capture, size_t size);

struct outcome {
    const char *warning; // the only one from the reader; NULL for none
    uint64_t offset;
    bool is_damage;
    uint64_t records;
};

// Converts, compares and frees.
#define assert_outcome(capture, ...)                                                               \
    compare_outcome(capture, (struct outcome){__VA_ARGS__}, __FILE__, __LINE__)
void compare_outcome(struct capture *capture, struct outcome expected, const char *file, int line);

// The conversion must fail with nothing written, and its message must hold `words`.
void assert_refused(const void *bytes, size_t size, const char *options, const char *words);

#endif
