#include "base/format.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <stdio.h>

static size_t count_digits(uint64_t number)
{
    size_t count = 1;
    for (; number >= 10000; number /= 10000)
        count += 4;
    return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

size_t print_padded(struct printer *out, uint64_t number, size_t width, char fill)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    const size_t length = (size_t)max_u64(count_digits(number), width);
    char *text = printer_take(out, length);
    char *at = text + length;
    for (; number >= 100; number /= 100)
        memcpy(at -= 2, &pairs[2 * (number % 100)], 2);
    *--at = pairs[2 * number + 1];
    if (number >= 10)
        *--at = pairs[2 * number];
    while (at > text)
        *--at = fill;
    return length;
}

void print_hex(struct printer *out, uint64_t number, size_t width)
{
    size_t length = 1;
    for (uint64_t rest = number >> 4; rest != 0 || length < width; rest >>= 4)
        length++;
    for (char *text = printer_take(out, length); length > 0; number >>= 4)
        text[--length] = "0123456789abcdef"[number & 0xf];
}

struct formatted format_count(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct formatted spelling = {{0}};
    size_t used = 0;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            spelling.text[used++] = ',';
        spelling.text[used++] = digits[i];
    }
    return spelling;
}

struct formatted format_time(uint64_t ns)
{
    static const struct {
        const char *name;
        uint64_t ns;
        int decimals;
        uint64_t steps; // 10 to the power of `decimals`
    } units[] = {{"us", 1000, 1, 10}, {"ms", 1000000, 1, 10}, {"s", NS_PER_SECOND, 2, 100}};
    struct formatted spelling;
    snprintf(spelling.text, sizeof spelling.text, "%" PRIu64 " ns", ns);
    for (size_t i = 0; i < COUNT_OF(units) && ns >= 1000; i++) {
        const uint64_t step_ns = units[i].ns / units[i].steps;
        const uint64_t steps = add_saturating(ns, step_ns / 2) / step_ns;
        snprintf(spelling.text, sizeof spelling.text, "%" PRIu64 ".%0*" PRIu64 " %s",
                 steps / units[i].steps, units[i].decimals, steps % units[i].steps, units[i].name);
        if (steps / units[i].steps < 1000)
            break;
    }
    return spelling;
}

struct formatted format_size(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    struct formatted result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, size, units[unit]);
    return result;
}

struct formatted format_precise_time(uint64_t ns)
{
    const bool is_long = ns >= NS_PER_SECOND;
    struct formatted result;
    snprintf(result.text, sizeof result.text, "%.3f %s", (double)ns / (is_long ? 1e9 : 1e6),
             is_long ? "s" : "ms");
    return result;
}

struct formatted format_trace_time(uint64_t ns)
{
    struct formatted result;
    snprintf(result.text, sizeof result.text, "@%" PRIu64 ".%09" PRIu64 "s", ns / NS_PER_SECOND,
             ns % NS_PER_SECOND);
    return result;
}

void print_cell(struct printer *out, const char *text, size_t width)
{
    size_t characters = 0;
    size_t bytes_before_cut = 0;
    for (size_t at = 0; text[at] != '\0'; at++) {
        const bool starts_character = ((uint8_t)text[at] & 0xc0) != 0x80;
        if (starts_character && ++characters == width)
            bytes_before_cut = at;
    }
    if (characters > width) {
        print_bytes(out, text, bytes_before_cut);
        print_char(out, '~');
    } else {
        print_text(out, text);
        print_spaces(out, width - characters);
    }
}
