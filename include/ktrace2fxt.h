// ktrace2fxt: converts a Zircon kernel trace (ktrace) to the Fuchsia trace format (FXT).
//
// Make a converter, set its options, feed it the input in pieces of any size, and finish. The
// output does not depend on how the input was cut. The library opens no file, prints nothing and
// has no global state; one converter must be used by one thread at a time.
//
// A later release may add functions, option names, enumerators, and fields at the end of
// struct ktrace2fxt_warning. It changes nothing that is here.
#ifndef KTRACE2FXT_H
#define KTRACE2FXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KTRACE2FXT_VERSION "1.2.0"

struct ktrace2fxt;

// After a status other than OK, ktrace2fxt_error() says more. BAD_OPTION from ktrace2fxt_set()
// and MISUSE change nothing; any other failure is final, and the output so far is not a trace.
enum ktrace2fxt_status {
    KTRACE2FXT_OK = 0,
    KTRACE2FXT_BAD_INPUT = 1,    // not a trace, or no tick rate; nothing has been written
    KTRACE2FXT_BAD_OPTION = 2,   // an unknown name, a bad value, or unfit for this input
    KTRACE2FXT_NO_MEMORY = 3,    // an allocation failed
    KTRACE2FXT_WRITE_FAILED = 4, // the callback returned false
    KTRACE2FXT_MISUSE = 5,       // a call out of order, or with NULL for a converter or callback
};

// Takes the next piece of output, and returns false if it could not be stored.
typedef bool ktrace2fxt_write_fn(void *context, const void *bytes, size_t size);

// The version of the library in use, which can be newer than this header.
const char *ktrace2fxt_version(void);

// Returns a converter that hands FXT to `write`, or NULL if there is no memory. Each piece stays
// valid until the next call of `write` returns or the converter is freed, so that another thread
// can store it without a copy. Release the converter with ktrace2fxt_free(), which accepts NULL.
struct ktrace2fxt *ktrace2fxt_new(ktrace2fxt_write_fn *write, void *context);
void ktrace2fxt_free(struct ktrace2fxt *converter);

// Sets an option before the first feed. Names and values are the command's, without the dashes:
// "groups", "from", "to", "process", "thread", "exclude" and "merge" (these four may be repeated),
// "ticks-per-second", "generation", "provider-id", and "wakeups", "no-wakeups" and "repair", whose
// value is NULL.
// The value is copied.
enum ktrace2fxt_status ktrace2fxt_set(struct ktrace2fxt *converter, const char *name,
                                      const char *value);

// Put bytes at an offset of a scratch space, and get them back. They return false if they cannot.
// The bytes to store stay valid until `store` next returns or the converter is freed, so another
// thread can write them meanwhile.
typedef bool ktrace2fxt_store_fn(void *context, uint64_t offset, const void *bytes, size_t size);
typedef bool ktrace2fxt_load_fn(void *context, uint64_t offset, void *bytes, size_t size);

// Before the first feed, lends the converter a scratch space, such as a temporary file. A filter,
// or the sorting of an FXT buffer, must see the whole trace before it writes any, and without this
// keeps it in memory. If the space fails, the status is BAD_INPUT.
enum ktrace2fxt_status ktrace2fxt_set_scratch(struct ktrace2fxt *converter,
                                              ktrace2fxt_store_fn *store, ktrace2fxt_load_fn *load,
                                              void *context);

// Takes the next `size` bytes of input, which the caller may reuse on return. Damage is not a
// failure: it becomes a warning, and the conversion goes on.
enum ktrace2fxt_status ktrace2fxt_feed(struct ktrace2fxt *converter, const void *bytes,
                                       size_t size);

// Ends an input; the next feed starts another, to be merged with it. Each needs a "merge" option,
// whose value only names it in messages.
enum ktrace2fxt_status ktrace2fxt_next_input(struct ktrace2fxt *converter);

// Ends the input and writes the rest of the output.
enum ktrace2fxt_status ktrace2fxt_finish(struct ktrace2fxt *converter);

// One line on the last failure, or "". Like all text from the library it is UTF-8 with no control
// codes, and the converter owns it.
const char *ktrace2fxt_error(const struct ktrace2fxt *converter);

// ---- The report, which is complete after ktrace2fxt_finish() ----

enum ktrace2fxt_figure {
    KTRACE2FXT_INPUT_BYTES = 0,
    KTRACE2FXT_BYTES_SKIPPED = 1,
    KTRACE2FXT_RECORDS_READ = 2, // the sum of the next three
    KTRACE2FXT_RECORDS_CONVERTED = 3,
    KTRACE2FXT_RECORDS_FILTERED = 4,
    KTRACE2FXT_RECORDS_DROPPED = 5,
    KTRACE2FXT_OUTPUT_BYTES = 6,
    KTRACE2FXT_OUTPUT_RECORDS = 7,
    KTRACE2FXT_TICKS_PER_SECOND = 8,
    KTRACE2FXT_DURATION_NS = 9,
    KTRACE2FXT_CPUS = 10,
    KTRACE2FXT_DAMAGED = 11, // 1 if a warning is of damage, else 0
};

// Returns 0 for a figure that this release does not know.
uint64_t ktrace2fxt_figure(const struct ktrace2fxt *converter, enum ktrace2fxt_figure figure);

// The kind of kernel that wrote the input, such as "2019"; "" until it is known.
const char *ktrace2fxt_generation(const struct ktrace2fxt *converter);

// Each kind of warning is listed once.
struct ktrace2fxt_warning {
    const char *code;    // fixed, for scripts: "buffer-full"
    const char *message; // for people; describes the first occurrence, with its offset
    uint64_t count;
    uint64_t first_offset;
    bool is_damage; // false for what ordinary captures have, such as a full buffer
};

// Returns warning number `index`, from 0, or NULL past the last. The converter owns it.
const struct ktrace2fxt_warning *ktrace2fxt_warning(const struct ktrace2fxt *converter,
                                                    size_t index);

// Hands the whole report to `write` as JSON. These pieces are valid only during each call.
enum ktrace2fxt_status ktrace2fxt_write_report(const struct ktrace2fxt *converter,
                                               ktrace2fxt_write_fn *write, void *context);

#ifdef __cplusplus
}
#endif

#endif
