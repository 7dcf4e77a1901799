#include "base/options.h"

#include "base/bytes.h"
#include "base/printer.h"

#include <errno.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

void options_init(struct options *options)
{
    *options = (struct options){.provider_id = 1};
}

static char *copy_text(struct heap *heap, const char *text, size_t length)
{
    return memcpy(heap_alloc(heap, length + 1, 1), text, length);
}

static void add_word(struct name_list *list, struct heap *heap, const char *word, size_t length)
{
    list->words = heap_resize(heap, list->words, list->count + 1, sizeof(char *));
    list->words[list->count] = copy_text(heap, word, length);
    list->count++;
}

static bool parse_number(const char *text, uint64_t highest, uint64_t *number)
{
    errno = 0;
    const uint64_t value = strtoull(text, NULL, 10);
    if (text[strspn(text, DIGITS)] != '\0' || errno != 0 || value == 0 || value > highest)
        return false;
    *number = value;
    return true;
}

// Reads the digits itself: strtod() would round, and follow the locale's decimal point.
static bool parse_time(const char *text, uint64_t *ns)
{
    static const struct {
        const char *suffix;
        uint64_t ns;
    } units[] = {{"s", NS_PER_SECOND}, {"ms", 1000000}, {"us", 1000}, {"ns", 1}};
    const size_t whole_digits = strspn(text, DIGITS);
    const char *fraction = text + whole_digits + (text[whole_digits] == '.');
    const size_t fraction_digits = strspn(fraction, DIGITS);
    const char *suffix = strcmp(text, "0") == 0 ? "s" : fraction + fraction_digits;
    for (size_t i = 0; i < COUNT_OF(units) && whole_digits + fraction_digits > 0; i++) {
        const uint64_t whole = strtoull(text, NULL, 10);
        if (strcmp(suffix, units[i].suffix) != 0 || whole >= INT64_MAX / units[i].ns)
            continue;
        *ns = whole * units[i].ns;
        uint64_t place = units[i].ns / 10;
        for (size_t digit = 0; digit < fraction_digits; digit++, place /= 10)
            *ns += (uint64_t)(fraction[digit] - '0') * place;
        return true;
    }
    return false;
}

// Each setter returns NULL, or what it wanted instead.
typedef const char *setter(struct options *options, struct heap *heap, const char *value);

static const char *set_groups(struct options *options, struct heap *heap, const char *value)
{
    if (value[strspn(value, ", ")] == '\0')
        return "a list such as sched,syscall";
    for (value += strspn(value, ", "); *value != '\0'; value += strspn(value, ", ")) {
        const size_t length = strcspn(value, ", ");
        add_word(&options->groups, heap, value, length);
        value += length;
    }
    return NULL;
}

static const char *set_process(struct options *options, struct heap *heap, const char *value)
{
    add_word(&options->processes, heap, value, strlen(value));
    return NULL;
}

static const char *set_thread(struct options *options, struct heap *heap, const char *value)
{
    add_word(&options->threads, heap, value, strlen(value));
    return NULL;
}

static const char *set_exclude(struct options *options, struct heap *heap, const char *value)
{
    add_word(&options->excluded, heap, value, strlen(value));
    return NULL;
}

static const char *set_time(struct option_time *time, const char *value)
{
    struct option_time parsed = {.is_given = true, .is_absolute = value[0] == '@'};
    if (!parse_time(value + parsed.is_absolute, &parsed.ns))
        return "a time with its unit, such as 1.5s, 200ms, 40us or @7.25s";
    *time = parsed;
    return NULL;
}

static const char *set_merge(struct options *options, struct heap *heap, const char *value)
{
    add_word(&options->merged, heap, value, strlen(value));
    return NULL;
}

static const char *set_edge(struct options *options, struct option_time *edge, const char *value)
{
    struct option_time time = {0};
    const char *wanted = set_time(&time, value);
    if (wanted != NULL)
        return wanted;
    const bool is_from = edge == &options->from;
    const struct option_time *from = is_from ? &time : &options->from;
    const struct option_time *to = is_from ? &options->to : &time;
    if (to->is_given && from->is_absolute == to->is_absolute && from->ns >= to->ns)
        return is_from ? "a time before that of --to" : "a time after that of --from";
    *edge = time;
    return NULL;
}

static const char *set_from(struct options *options, struct heap *heap, const char *value)
{
    (void)heap;
    return set_edge(options, &options->from, value);
}

static const char *set_to(struct options *options, struct heap *heap, const char *value)
{
    (void)heap;
    return set_edge(options, &options->to, value);
}

static const char *set_at(struct options *options, struct heap *heap, const char *value)
{
    const char *dots = strstr(value, "..");
    struct option_time from = {0};
    struct option_time to = {0};
    if (dots == NULL) {
        const char *wanted = set_time(&options->at, value);
        options->at_end.is_given &= wanted != NULL;
        return wanted;
    }
    if (set_time(&from, copy_text(heap, value, (size_t)(dots - value))) != NULL ||
        set_time(&to, dots + strlen("..")) != NULL ||
        (from.is_absolute == to.is_absolute && from.ns >= to.ns))
        return "a time and a later one, each with its unit, such as 1.5s..1.6s";
    options->at = from;
    options->at_end = to;
    return NULL;
}

static const char *set_length(struct option_time *length, const char *value)
{
    if (value[0] == '@' || set_time(length, value) != NULL)
        return "a length of time with its unit, such as 10ms or 500us";
    return NULL;
}

static const char *set_over(struct options *options, struct heap *heap, const char *value)
{
    (void)heap;
    return set_length(&options->over, value);
}

static const char *set_budget(struct options *options, struct heap *heap, const char *value)
{
    (void)heap;
    return set_length(&options->budget, value);
}

static const char *set_name(struct options *options, struct heap *heap, const char *value)
{
    add_word(&options->names, heap, value, strlen(value));
    return NULL;
}

static const char *set_top(struct options *options, struct heap *heap, const char *value)
{
    (void)heap;
    uint64_t top = 0;
    if (strcmp(value, "0") != 0 && !parse_number(value, UINT64_MAX, &top))
        return "a whole number, or 0 for all";
    options->top = top;
    options->has_top = true;
    return NULL;
}

static const char *set_rate(struct options *options, struct heap *heap, const char *value)
{
    (void)heap;
    if (!parse_number(value, UINT64_C(1000000000000), &options->ticks_per_second))
        return "a whole number from 1 to 1000000000000";
    return NULL;
}

static const char *set_provider_id(struct options *options, struct heap *heap, const char *value)
{
    (void)heap;
    uint64_t id = 0;
    if (!parse_number(value, UINT32_MAX, &id))
        return "a whole number from 1 to 4294967295";
    options->provider_id = (uint32_t)id;
    options->has_provider_id = true;
    return NULL;
}

static const char *set_generation(struct options *options, struct heap *heap, const char *value)
{
    options->generation = copy_text(heap, value, strlen(value));
    return NULL;
}

bool options_set(struct options *options, struct heap *heap, const char *name, const char *value,
                 char error[OPTIONS_MAX_ERROR])
{
    static const struct {
        const char *name;
        setter *set;
    } setters[] = {
        {"groups", set_groups},
        {"process", set_process},
        {"thread", set_thread},
        {"exclude", set_exclude},
        {"merge", set_merge},
        {"from", set_from},
        {"to", set_to},
        {"at", set_at},
        {"over", set_over},
        {"budget", set_budget},
        {"name", set_name},
        {"top", set_top},
        {"ticks-per-second", set_rate},
        {"provider-id", set_provider_id},
        {"generation", set_generation},
    };
    const bool is_wakeups = strcmp(name, "wakeups") == 0 || strcmp(name, "no-wakeups") == 0;
    if (is_wakeups || strcmp(name, "repair") == 0) {
        if (value != NULL) {
            snprintf(error, OPTIONS_MAX_ERROR, "--%s takes no value", name);
            return false;
        }
        *(is_wakeups ? &options->names_wakeups : &options->repair) = true;
        options->omits_wakeups = is_wakeups ? name[0] == 'n' : options->omits_wakeups;
        return true;
    }
    char shown[64];
    for (size_t i = 0; i < COUNT_OF(setters); i++) {
        if (strcmp(name, setters[i].name) != 0)
            continue;
        if (value == NULL || *value == '\0') {
            snprintf(error, OPTIONS_MAX_ERROR, "--%s needs a value", name);
            return false;
        }
        const char *wanted = setters[i].set(options, heap, value);
        if (wanted != NULL) {
            escape_controls(shown, sizeof shown, value, strlen(value));
            snprintf(error, OPTIONS_MAX_ERROR, "--%s needs %s, not '%s'", name, wanted, shown);
        }
        return wanted == NULL;
    }
    escape_controls(shown, sizeof shown, name, strlen(name));
    snprintf(error, OPTIONS_MAX_ERROR, "unknown option --%s", shown);
    return false;
}

bool options_name_fits(const char *name, const char *text, size_t length)
{
    const char *after_star = NULL; // the last so far, which takes one more byte at each mismatch
    size_t star_end = 0;
    for (size_t at = 0; at < length;) {
        if (*name == '*') {
            after_star = ++name;
            star_end = at;
        } else if (*name != '\0' && *name == text[at]) {
            name++;
            at++;
        } else if (after_star != NULL) {
            name = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    return name[strspn(name, "*")] == '\0';
}

static bool has_name(const struct name_list *list)
{
    bool is_found = false;
    for (size_t i = 0; i < list->count; i++)
        is_found |= list->words[i][strspn(list->words[i], DIGITS)] != '\0';
    return is_found;
}

bool options_choose_tasks(const struct options *options)
{
    return options->processes.count + options->threads.count + options->excluded.count > 0;
}

bool options_choose_by_name(const struct options *options)
{
    return has_name(&options->processes) || has_name(&options->threads) ||
           options->excluded.count > 0;
}

bool options_have_filter(const struct options *options)
{
    return options->groups.count > 0 || options_choose_tasks(options) || options->from.ns > 0 ||
           options->to.is_given;
}
