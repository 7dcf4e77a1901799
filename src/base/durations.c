#include "base/durations.h"

#include "base/hints.h"

enum {
    DIGIT_BITS = 8
};

// One round of a radix selection: of the durations that start with `prefix`, how many have each
// digit next.
struct tally_of_digits {
    uint64_t prefix;
    unsigned shift; // of that digit
    uint64_t counts[1 << DIGIT_BITS];
};

static NEVER_INLINE void keep_slow(struct durations *set, struct scratch *scratch, uint64_t ns)
{
    set->short_ones.scratch = set->long_ones.scratch = scratch;
    if (ns > UINT32_MAX)
        spool_add(&set->long_ones, &ns, sizeof ns);
    else if (ns > 0)
        spool_add(&set->short_ones, &(uint32_t){(uint32_t)ns}, sizeof(uint32_t));
}

void durations_add(struct durations *set, struct scratch *scratch, uint64_t ns)
{
    set->count++;
    set->total_ns = add_saturating(set->total_ns, ns);
    set->max_ns = max_u64(set->max_ns, ns);
    if (ns - 1 < UINT32_MAX &&
        spool_add_fast(&set->short_ones, &(uint32_t){(uint32_t)ns}, sizeof(uint32_t)))
        return;
    keep_slow(set, scratch, ns);
}

struct visit {
    void (*take)(void *context, uint64_t ns);
    void *context;
    size_t width;
};

static inline uint64_t load(const uint8_t *bytes, size_t width)
{
    uint32_t narrow = 0;
    uint64_t wide = 0;
    memcpy(width == sizeof narrow ? (void *)&narrow : &wide, bytes, width);
    return narrow | wide;
}

static void visit_block(void *context, const uint8_t *bytes, size_t size)
{
    const struct visit *visit = context;
    for (size_t at = 0; at < size; at += visit->width)
        visit->take(visit->context, load(bytes + at, visit->width));
}

void durations_each(const struct durations *set, void (*take)(void *context, uint64_t ns),
                    void *context)
{
    spool_read(&set->short_ones, visit_block, &(struct visit){take, context, sizeof(uint32_t)});
    spool_read(&set->long_ones, visit_block, &(struct visit){take, context, sizeof(uint64_t)});
}

static inline void count_digits(struct tally_of_digits *tally, const uint8_t *bytes, size_t size,
                                size_t width)
{
    const uint64_t prefix = tally->prefix;
    const unsigned shift = tally->shift;
    for (size_t at = 0; at < size; at += width) {
        const uint64_t ns = load(bytes + at, width);
        const uint64_t digit = (ns - prefix) >> shift;
        if (ns >= prefix && digit < COUNT_OF(tally->counts))
            tally->counts[digit]++;
    }
}

static void count_short(void *tally, const uint8_t *bytes, size_t size)
{
    count_digits(tally, bytes, size, sizeof(uint32_t));
}

static void count_long(void *tally, const uint8_t *bytes, size_t size)
{
    count_digits(tally, bytes, size, sizeof(uint64_t));
}

uint64_t durations_percentile(const struct durations *set, uint64_t percent)
{
    const uint64_t kept =
        set->short_ones.size / sizeof(uint32_t) + set->long_ones.size / sizeof(uint64_t);
    uint64_t rank = subtract_saturating((set->count * percent + 99) / 100, set->count - kept);
    uint64_t found = 0;
    for (unsigned shift = 64; rank > 0 && shift > 0;) {
        shift -= DIGIT_BITS;
        if (set->max_ns >> shift == 0)
            continue;
        struct tally_of_digits tally = {.prefix = found, .shift = shift};
        spool_read(&set->short_ones, count_short, &tally);
        spool_read(&set->long_ones, count_long, &tally);
        uint64_t digit = 0;
        for (; tally.counts[digit] < rank; digit++)
            rank -= tally.counts[digit];
        found |= digit << shift;
    }
    return found;
}
