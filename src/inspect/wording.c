#include "inspect/wording.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <stdio.h>

struct spelling spell_count(uint64_t count)
{
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct spelling spelling = {{0}};
    size_t used = 0;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            spelling.text[used++] = ',';
        spelling.text[used++] = digits[i];
    }
    return spelling;
}

struct spelling spell_time(uint64_t ns)
{
    static const struct {
        const char *name;
        uint64_t ns;
        int decimals;
        uint64_t steps; // 10 to the power of `decimals`
    } units[] = {{"us", 1000, 1, 10}, {"ms", 1000000, 1, 10}, {"s", NS_PER_SECOND, 2, 100}};
    struct spelling spelling;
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
