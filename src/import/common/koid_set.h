// A set of koids in fixed memory. It may claim one that differs from a member by a multiple of
// 2^20.
#ifndef IMPORT_COMMON_KOID_SET_H
#define IMPORT_COMMON_KOID_SET_H

#include "base/bytes.h"

// Starts as all zeros.
struct koid_set {
    uint64_t bits[16384];
};

static inline void koid_set_add(struct koid_set *set, uint32_t koid)
{
    set->bits[koid / 64 % COUNT_OF(set->bits)] |= UINT64_C(1) << koid % 64;
}

static inline bool koid_set_may_have(const struct koid_set *set, uint32_t koid)
{
    return (set->bits[koid / 64 % COUNT_OF(set->bits)] >> koid % 64 & 1) != 0;
}

#endif
