#include "base/format.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <stdio.h>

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
    if (characters > width)
        print(out, "%.*s~", (int)bytes_before_cut, text);
    else
        print(out, "%s%*s", text, (int)(width - characters), "");
}
