// Hints for compilers that know them. None changes what the code means.
#ifndef BASE_HINTS_H
#define BASE_HINTS_H

#ifdef __GNUC__
// Checks the arguments of a function like printf().
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
// For the few functions that shrink to a handful of instructions once their arguments are known.
#define ALWAYS_INLINE inline __attribute__((always_inline))
// For a rare path, so that the common one saves no registers for it.
#define NEVER_INLINE __attribute__((noinline))
// Asks for memory that is about to be written.
#define PREFETCH(address) __builtin_prefetch(address, 1)
#else
#define PRINTF_LIKE(format_at)
#define ALWAYS_INLINE inline
#define NEVER_INLINE
#define PREFETCH(address) ((void)(address))
#endif

#endif
