// What users feed in by mistake is named, with the next step, and nothing is written.
#include "support/damage.h"

#include <string.h>

#define BYTES(text) text, sizeof(text) - 1

TEST(other_formats_are_named)
{
    static const struct {
        const char *bytes;
        size_t size;
        const char *name;
        const char *next_step;
    } cases[] = {
        {BYTES(""), "empty", "stopped"},
        {BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), "all zero", "check"},
        {BYTES("\x1f\x8b\x08\0\0\0\0\0"), "gzip", "gzip -dc"},
        {BYTES("\x28\xb5\x2f\xfd\x04\x58"), "zstd", "zstd -dc"},
        {BYTES("\3757zXZ\0"), "xz", "xz -dc"},
        {BYTES("KTR\0\x01\0\0\0"), "OpenBSD", "kdump"},
        {BYTES("\x18\0\0\0\x01\x40\x01\0\x39\x05\0\0ls\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
         "FreeBSD or NetBSD", "kdump"},
        {BYTES("\x01\x01\xaa\x55\0\0\0\0"), "macOS", "Instruments"},
        {BYTES("\0\x02\xaa\x55\0\0\0\0"), "macOS", "Instruments"},
        {BYTES("\0\x03\xaa\x55\0\0\0\0"), "macOS", "Instruments"},
        {BYTES("\0\x10\0\0\x01\0\0\0"), "macOS", "Instruments"},
        {BYTES("{\"traceEvents\": []}"), "JSON", "Perfetto opens"},
        {BYTES("\xef\xbb\xbf \r\n[{}]"), "JSON", "Perfetto opens"},
        {BYTES("\n\x02\x40\x01\n\x02\x40\x02"), "Perfetto (protobuf)", "opens it"},
        {BYTES("00000000: 0400 1000 0000 0000\n"), "hex dump", "xxd -r"},
        {BYTES("BAAQAAAAAAAAAAAA\n"), "base64", "base64 -d"},
        {BYTES("cat: /dev/misc/ktrace: no such file\n"), "text", "binary"},
        {BYTES("\x01\x02\x03\x04\x05\x06\x07\x08\x09"), "01 02 03 04 05 06 07 08,", "04 00 10 00"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        assert_refused(cases[i].bytes, cases[i].size, NULL, cases[i].name);
        assert_refused(cases[i].bytes, cases[i].size, NULL, cases[i].next_step);
    }
}

typedef void mangle_fn(struct capture *text, uint8_t byte);

static void as_terminal(struct capture *text, uint8_t byte)
{
    if (byte == '\n')
        kt_raw(text, "\r", 1);
    kt_raw(text, &byte, 1);
}

static void as_shell_variable(struct capture *text, uint8_t byte)
{
    kt_raw(text, &byte, byte != 0);
}

static void as_utf16(struct capture *text, uint8_t byte)
{
    if (text->size == 0)
        kt_raw(text, "\xff\xfe", 2);
    kt_raw(text, (uint8_t[]){byte, 0}, 2);
}

static void as_latin1(struct capture *text, uint8_t byte)
{
    if (byte < 0x80)
        kt_raw(text, &byte, 1);
    else
        kt_raw(text, (uint8_t[]){0xc0 | byte >> 6, 0x80 | (byte & 0x3f)}, 2);
}

static void as_replacement_characters(struct capture *text, uint8_t byte)
{
    if (byte < 0x80)
        kt_raw(text, &byte, 1);
    else
        kt_raw(text, "\xef\xbf\xbd", 3);
}

static void as_seven_bits(struct capture *text, uint8_t byte)
{
    kt_raw(text, (uint8_t[]){byte & 0x7f}, 1);
}

TEST(a_capture_turned_into_text_is_named)
{
    mangle_fn *const ways[] = {as_terminal, as_shell_variable,         as_utf16,
                               as_latin1,   as_replacement_characters, as_seven_bits};
    struct capture capture = kt_load("good-tiny.ktrace");
    for (size_t i = 0; i < LENGTH_OF(ways); i++) {
        struct capture text = {0};
        for (size_t at = 0; at < capture.size; at++)
            ways[i](&text, capture.bytes[at]);
        assert_refused(text.bytes, text.size, NULL, "text");
        assert_refused(text.bytes, text.size, NULL, "again as binary");
        kt_free(&text);
    }
    kt_free(&capture);
}

TEST(noise_is_no_capture)
{
    struct capture noise = {0};
    uint64_t seed = 1;
    kt_raw(&noise, NULL, MIB);
    fill_with_noise(noise.bytes, noise.size, &seed);
    assert_refused(noise.bytes, noise.size, "ticks-per-second=1000000", "not a ktrace capture");
    kt_free(&noise);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(a_capture_turned_into_text_is_named),
        cmocka_unit_test(noise_is_no_capture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
