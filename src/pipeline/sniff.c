#include "pipeline/sniff.h"

#include "base/utf8.h"
#include "fxt/names.h"
#include "fxt/reader.h"
#include "ktrace/records/head.h"
#include "ktrace/records/header.h"
#include "stages/repair/framer.h"
#include "stages/repair/repair.h"

#include <stdio.h>

enum {
    LONGEST_KERNEL_RECORD = 512,
    CONVINCING_RECORDS = 16,
    LONGEST_BANNER = 4096,
};

#define COPY_AGAIN "; copy the capture again as binary"
#define UNPACK(tool) " file; unpack it first: " tool " -dc" SNIFF_PIPE_ADVICE
#define TAKE_OUT "; take the capture out of it first"
#define NOT_ZIRCON ", not a Zircon capture"

struct signature {
    size_t at;
    const char *bytes;
    size_t size;
    const char *message;
};

// clang-format off
#define SIGNATURE(at, bytes, message) {at, bytes, sizeof(bytes) - 1, message}
// clang-format on
#define BASE64 "a capture as base64 text; decode it first: base64 -d" SNIFF_PIPE_ADVICE
#define HEX_DUMP                                                                                   \
    "a capture as a hex dump, which is text; turn it back into bytes first, as with xxd -r"
#define MACOS                                                                                      \
    "a macOS ktrace (kdebug) file" NOT_ZIRCON "; open it with Instruments or `ktrace dump`"

static const struct signature PACKED[] = {
    SIGNATURE(0, "\x1f\x8b", "a gzip" UNPACK("gzip")),
    SIGNATURE(0, "\x28\xb5\x2f\xfd", "a zstd" UNPACK("zstd")),
    SIGNATURE(0, "\3757zXZ", "an xz" UNPACK("xz")),
    SIGNATURE(0, "BZh", "a bzip2" UNPACK("bzip2")),
    SIGNATURE(0, "PK\x03\x04", "a zip archive" TAKE_OUT),
    SIGNATURE(0, "\x04\x22\x4d\x18", "an lz4" UNPACK("lz4")),
    SIGNATURE(0, "\x5d\0\0", "an lzma" UNPACK("xz")),
    SIGNATURE(0, "LZIP\x01", "an lzip" UNPACK("lzip")),
    SIGNATURE(0, "\x89LZO", "an lzop" UNPACK("lzop")),
    SIGNATURE(0, "\x1f\x9d", "a compress (.Z)" UNPACK("gzip")),
    SIGNATURE(257, "ustar", "a tar archive" TAKE_OUT),
    SIGNATURE(0, "7z\xbc\xaf\x27\x1c", "a 7z archive" TAKE_OUT),
    SIGNATURE(0, "Rar!\x1a\x07", "a RAR archive" TAKE_OUT),
    SIGNATURE(0, "!<arch>\n", "an ar archive" TAKE_OUT),
    SIGNATURE(0, "07070", "a cpio archive" TAKE_OUT),
};

static const struct signature FOREIGN[] = {
    SIGNATURE(0, "\177ELF", "an ELF program or core dump; save the trace buffer alone"),
    SIGNATURE(0, "KTR\0", "an OpenBSD ktrace.out" NOT_ZIRCON "; read it with kdump"),
    SIGNATURE(0, "\x01\x01\xaa\x55", MACOS),
    SIGNATURE(0, "\x00\x02\xaa\x55", MACOS),
    SIGNATURE(0, "\x00\x03\xaa\x55", MACOS),
    SIGNATURE(0, "\x00\x10\x00\x00", MACOS),
};

static const struct signature ENCODED[] = {
    SIGNATURE(0, "\xff\xfe", "UTF-16 text, as PowerShell's > makes of a capture" COPY_AGAIN),
    SIGNATURE(0, "\xfe\xff", "UTF-16 text, as a shell can make of a capture" COPY_AGAIN),
    SIGNATURE(0, "\xef\xbb\xbf\x04", "a capture that was saved as UTF-8 text" COPY_AGAIN),
    SIGNATURE(
        0, "\x04\x10",
        "a capture turned into text: a shell removed its zero bytes, as $(...) does" COPY_AGAIN),
    SIGNATURE(
        0,
        "\x10\x04"
        "FxT\x16",
        "a capture turned into text: a shell removed its zero bytes, as $(...) does" COPY_AGAIN),
    SIGNATURE(0, "BAAQ", BASE64),
    SIGNATURE(0, "EAAERnhUFg", BASE64),
};

// A header survives these treatments, but the records after it do not.
static const char *describe_mangling(const uint8_t *bytes, size_t size, size_t chain_end)
{
    const size_t convincing = 3;
    const size_t many = 16384;
    if (size - chain_end < KTRACE_QUAD_SIZE)
        return NULL;

    size_t line_feeds = 0;
    size_t line_ends = 0;
    size_t wide_characters = 0;
    size_t not_utf8 = 0;
    size_t not_zero = 0;
    for (size_t at = 1; at + sizeof(uint32_t) < size;) {
        uint32_t code_point = 0;
        const size_t length = utf8_decode(bytes + at, size - at, &code_point);
        line_feeds += bytes[at] == '\n';
        line_ends += bytes[at] == '\n' && bytes[at - 1] == '\r';
        wide_characters += length > 1;
        not_utf8 += length == 0;
        not_zero += bytes[at] != 0;
        at += length > 0 ? length : 1;
    }
    if (line_ends >= convincing && line_ends == line_feeds)
        return "a capture turned into text: a terminal or serial line made each LF byte CR "
               "LF" COPY_AGAIN;
    if (wide_characters >= convincing && not_utf8 == 0)
        return "a capture turned into text: its bytes were encoded as UTF-8" COPY_AGAIN;
    if (not_zero >= many && wide_characters == 0 && not_utf8 == 0)
        return "a capture turned into text: a 7-bit line cleared each byte's top bit" COPY_AGAIN;
    return NULL;
}

static const char *describe_mangled_capture(const uint8_t *bytes, size_t size)
{
    struct ktrace_framer framer;
    ktrace_framer_init(&framer, load_le32(bytes) == KTRACE_VERSION_1_TAG ? KTRACE_GEN_MAGENTA_V1
                                                                         : KTRACE_GEN_2019);
    size_t chain_end = 0;
    ktrace_count_chain(&framer, bytes, size, &chain_end, SIZE_MAX);
    return describe_mangling(bytes, size, chain_end);
}

static const char *describe_mangled_buffer(const uint8_t *bytes, size_t size)
{
    const size_t sound = kernel_records_size(bytes, size);
    return sound + LONGEST_KERNEL_RECORD < size ? describe_mangling(bytes, size, sound) : NULL;
}

// Every text in a record starts on a word, whether it is inline or a string record's.
static bool has_text_starting(const uint8_t *record, size_t size, const char *prefix)
{
    for (size_t at = FXT_WORD; at + strlen(prefix) <= size; at += FXT_WORD) {
        if (memcmp(record + at, prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

static bool is_kernel_sign(const uint8_t *record, size_t size)
{
    const uint64_t header = load_le64(record);
    switch (fxt_get(header, FXT_RECORD_TYPE)) {
    case FXT_RECORD_METADATA:
        return fxt_get(header, FXT_METADATA_TYPE) == FXT_METADATA_PADDING;
    case FXT_RECORD_SCHEDULING:
        return fxt_get(header, FXT_SCHEDULING_TYPE) != FXT_WAKEUP;
    case FXT_RECORD_STRING:
    case FXT_RECORD_EVENT:
    case FXT_RECORD_KERNEL_OBJECT:
        return has_text_starting(record, size, FXT_KERNEL_PREFIX) ||
               has_text_starting(record, size, FXT_CPU_THREAD_PREFIX "0");
    default:
        return false;
    }
}

static bool is_provider_record(uint64_t header)
{
    return fxt_is_whole_provider_record(header) &&
           fxt_get(header, FXT_METADATA_TYPE) != FXT_METADATA_PROVIDER_EVENT;
}

// A record that no kernel writes is damage, unless whole records follow it to the end.
static bool are_records_of_others(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (size_t count = 0, step = 0; count < CONVINCING_RECORDS && at < size; count++, at += step) {
        step = fxt_whole_record_size(bytes + at, size - at);
        const uint64_t type = step != 0 ? fxt_get(load_le64(bytes + at), FXT_RECORD_TYPE) : 0;
        if (step == 0 || (type > FXT_RECORD_PROFILER && type != FXT_RECORD_LARGE))
            return false;
    }
    const uint64_t type = at > 0 ? fxt_get(load_le64(bytes), FXT_RECORD_TYPE) : FXT_RECORD_EVENT;
    return type == FXT_RECORD_BLOB || type == FXT_RECORD_USERSPACE_OBJECT || type >= FXT_RECORD_LOG;
}

// A kernel writes no provider record, but neither do some programs.
static bool is_kernel_buffer(const uint8_t *bytes, size_t size)
{
    const size_t sound = kernel_records_size(bytes, size);
    bool has_event = false;
    bool has_sign = false;
    bool has_cpu = false;
    for (size_t at = 0, step = 0; at < sound; at += step) {
        step = fxt_whole_record_size(bytes + at, size - at);
        has_event |= fxt_get(load_le64(bytes + at), FXT_RECORD_TYPE) == FXT_RECORD_EVENT;
        has_sign = has_sign || is_kernel_sign(bytes + at, step);
        has_cpu = has_cpu || has_text_starting(bytes + at, step, FXT_CPU_THREAD_PREFIX "0");
    }
    const bool has_provider =
        size - sound >= FXT_WORD && is_provider_record(load_le64(bytes + sound));
    return (has_sign || !has_event) && !has_provider &&
           (has_cpu || !are_records_of_others(bytes + sound, size - sound));
}

// One word is too weak a sign of FXT, so a provider with no name needs a fitting record after it.
static bool can_follow_provider(const uint8_t *bytes, size_t size)
{
    if (fxt_whole_record_size(bytes, size) == 0)
        return false;
    const uint64_t header = load_le64(bytes);
    return header == FXT_RATE_HEADER || is_provider_record(header);
}

static bool is_run_of_records(const uint8_t *bytes, size_t size, size_t least_timed)
{
    size_t at = 0;
    size_t timed = 0;
    for (size_t step = 0; (step = fxt_whole_record_size(bytes + at, size - at)) != 0; at += step) {
        const uint64_t type = fxt_get(load_le64(bytes + at), FXT_RECORD_TYPE);
        const bool is_timed = type == FXT_RECORD_EVENT || type == FXT_RECORD_SCHEDULING;
        if (step > LONGEST_KERNEL_RECORD)
            return false;
        if (is_timed ? step < 2 * FXT_WORD
                     : type != FXT_RECORD_KERNEL_OBJECT && type != FXT_RECORD_STRING)
            return false;
        if ((timed += is_timed) == CONVINCING_RECORDS)
            return true;
    }
    return timed >= least_timed && at == size;
}

// A stream's first read has the header and the names. Later ones start with any record.
static bool is_later_read(const uint8_t *bytes, size_t size)
{
    return is_run_of_records(bytes, size, 1);
}

static bool holds_fxt_records(const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if (is_run_of_records(bytes + at, size - at, CONVINCING_RECORDS))
            return true;
    }
    return false;
}

// Returns `size` if there is none.
static size_t find_magic(const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at + FXT_WORD <= size; at++) {
        if (load_le64(bytes + at) == FXT_MAGIC)
            return at;
    }
    return size;
}

// Returns false unless FXT lies after other binary data.
static bool describe_late_fxt(const uint8_t *bytes, size_t size, char *message, size_t message_size)
{
    const size_t at = find_magic(bytes, size);
    if (at < size) {
        snprintf(message, message_size,
                 "the input has %zu other bytes before its FXT; leave them out: tail -c "
                 "+%zu" SNIFF_PIPE_ADVICE,
                 at, at + 1);
        return true;
    }
    if (!holds_fxt_records(bytes, size))
        return false;
    snprintf(message, message_size,
             "the input has FXT records, but its start, at byte 0, is damaged; the clock rate and "
             "the names are lost with it");
    return true;
}

static enum input_kind classify_fxt(const uint8_t *bytes, size_t size)
{
    if (size < FXT_WORD)
        return INPUT_OTHER;
    const bool has_magic = load_le64(bytes) == FXT_MAGIC;
    const size_t next = has_magic ? FXT_WORD : 0;
    if (size < next + FXT_WORD)
        return INPUT_FINISHED_FXT;
    const uint64_t header = load_le64(bytes + next);
    if (header == FXT_RATE_HEADER)
        return is_kernel_buffer(bytes, size) ? INPUT_KERNEL_FXT : INPUT_FINISHED_FXT;
    const bool is_provider_info =
        is_provider_record(header) &&
        fxt_get(header, FXT_METADATA_TYPE) == FXT_METADATA_PROVIDER_INFO &&
        fxt_get(header, FXT_PROVIDER_ID) != 0 &&
        (fxt_get(header, FXT_PROVIDER_NAME_LENGTH) != 0 ||
         can_follow_provider(bytes + next + FXT_WORD, size - next - FXT_WORD));
    return has_magic || is_provider_info ? INPUT_FINISHED_FXT : INPUT_OTHER;
}

// Records are full of zero bytes, so what has none is no damaged start of the file itself.
size_t sniff_banner_size(const uint8_t *bytes, size_t size)
{
    const size_t magic = find_magic(bytes, size);
    const bool is_banner = size - magic >= 2 * FXT_WORD && memchr(bytes, 0, magic) == NULL &&
                           classify_fxt(bytes + magic, size - magic) == INPUT_FINISHED_FXT;
    return is_banner ? magic : 0;
}

struct buffer_start sniff_buffer_start(const uint8_t *bytes, size_t size)
{
    if (classify_fxt(bytes, size) != INPUT_OTHER)
        return (struct buffer_start){0, 0, false};
    const size_t magic = find_magic(bytes, size);
    const bool has_header =
        magic < size && classify_fxt(bytes + magic, size - magic) == INPUT_KERNEL_FXT;
    if (magic < size ? !has_header : size < HEAD_CAPACITY)
        return (struct buffer_start){SIZE_MAX, 0, false};
    // Whatever lies before the leftovers is no part of the buffer.
    for (size_t at = 0; at < min_size(magic, LONGEST_BANNER); at++) {
        const size_t end = at + kernel_records_size(bytes + at, magic - at);
        if (has_header ? end == magic && load_le64(bytes + at) >> 16 != 0
                       : end + LONGEST_KERNEL_RECORD > size && is_later_read(bytes + at, size - at))
            return (struct buffer_start){at, magic, true};
    }
    return (struct buffer_start){has_header ? magic : SIZE_MAX, magic, false};
}

static const char *find_signature(const struct signature *signatures, size_t count,
                                  const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        const struct signature *signature = &signatures[i];
        if (size >= signature->at + signature->size &&
            memcmp(bytes + signature->at, signature->bytes, signature->size) == 0)
            return signature->message;
    }
    return NULL;
}

enum {
    CONVINCING_TEXT = 256
};

// The start of either header, as xxd, hexdump and od spell it.
static bool is_hex_dump(const char *text)
{
    static const char *const spellings[] = {"0400 1000", "04 00 10 00", "04001000", "0004 0010",
                                            "1000 0446", "10 00 04 46", "10000446", "0010 4604"};
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        is_found |= strstr(text, spellings[i]) != NULL;
    return is_found;
}

static const char *describe_text(const uint8_t *bytes, size_t size)
{
    char text[CONVINCING_TEXT] = {0};
    const size_t skipped = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    const size_t length = min_size(size - skipped, sizeof text - 1);
    memcpy(text, bytes + skipped, length);
    for (size_t i = 0; i < length; i++) {
        if ((uint8_t)text[i] < ' ' && (text[i] == '\0' || strchr("\t\n\r\x1b", text[i]) == NULL))
            return NULL;
    }
    const char first = text[strspn(text, " \t\r\n")];
    if (first == '{' || first == '[')
        return "JSON text" NOT_ZIRCON "; Perfetto opens a JSON trace as it is";
    if (is_hex_dump(text))
        return HEX_DUMP;
    return "text" NOT_ZIRCON
           "; if a shell or serial line turned one into this, copy it again as binary";
}

// FreeBSD and NetBSD have no magic number: a length, a type, a version, a pid, a command.
static bool looks_like_bsd(const uint8_t *bytes, size_t size)
{
    const size_t command_at = 12;
    const size_t command_size = 20;
    if (size < command_at + command_size)
        return false;
    const uint32_t type = load_le32(bytes + 4) & 0x3fff;
    const uint32_t version = load_le32(bytes + 4) >> 16;
    size_t length = 0;
    while (length < command_size && bytes[command_at + length] >= ' ' &&
           bytes[command_at + length] <= '~')
        length++;
    return load_le32(bytes) < 1U << 20 && type >= 1 && type <= 18 && version <= 2 && length > 0 &&
           length < command_size && bytes[command_at + length] == 0;
}

// A Perfetto trace is a run of protobuf fields number 1, each with its length.
static bool looks_like_perfetto(const uint8_t *bytes, size_t size)
{
    const uint8_t packet = 0x0a;
    const size_t longest_length = 4;
    if (bytes[0] != packet)
        return false;
    size_t length = 0;
    for (size_t i = 1; i <= longest_length && i < size; i++) {
        length |= (size_t)(bytes[i] & 0x7f) << (7 * (i - 1));
        if (bytes[i] < 0x80)
            return i + 1 + length == size ||
                   (i + 1 + length < size && bytes[i + 1 + length] == packet);
    }
    return false;
}

static const char *describe_by_look(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return "empty; check that tracing was stopped before the buffer was read";
    if (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0)
        return "all zero bytes at its start; check that tracing was on, and the dump's address";
    if (is_later_read(bytes, size))
        return REPAIR_LATER_READ;
    if (looks_like_perfetto(bytes, size))
        return "a Perfetto (protobuf) trace; Perfetto opens it as it is";
    if (looks_like_bsd(bytes, size))
        return "a FreeBSD or NetBSD ktrace.out" NOT_ZIRCON "; read it with kdump";
    return describe_text(bytes, size);
}

static void describe_unknown(const uint8_t *bytes, size_t size, char *message, size_t message_size)
{
    size_t used = (size_t)snprintf(message, message_size, "not a ktrace capture: at byte 0 it has");
    for (size_t i = 0; i < min_size(size, 8) && used < message_size; i++)
        used += (size_t)snprintf(message + used, message_size - used, " %02x", bytes[i]);
    if (used < message_size)
        snprintf(message + used, message_size - used, ", where a capture has 04 00 10 00");
}

enum input_kind sniff_input(const uint8_t *bytes, size_t size, char *message, size_t message_size)
{
    const enum input_kind fxt = classify_fxt(bytes, size);
    const char *description = fxt == INPUT_KERNEL_FXT ? describe_mangled_buffer(bytes, size) : NULL;
    if (fxt != INPUT_OTHER && description == NULL)
        return fxt;
    if (ktrace_has_header(bytes, size)) {
        description = describe_mangled_capture(bytes, size);
        if (description == NULL)
            return INPUT_KTRACE;
    }
    if (description == NULL)
        description = find_signature(PACKED, COUNT_OF(PACKED), bytes, size);
    if (description == NULL)
        description = find_signature(FOREIGN, COUNT_OF(FOREIGN), bytes, size);
    if (description == NULL)
        description = find_signature(ENCODED, COUNT_OF(ENCODED), bytes, size);
    if (description == NULL && sniff_banner_size(bytes, size) != 0)
        return INPUT_FINISHED_FXT;
    const size_t buffer =
        description == NULL ? sniff_buffer_start(bytes, size).records_at : SIZE_MAX;
    if (buffer != SIZE_MAX &&
        (description = describe_mangled_buffer(bytes + buffer, size - buffer)) == NULL)
        return INPUT_KERNEL_FXT;
    const size_t start = description == NULL ? ktrace_leading_bytes(bytes, size) : 0;
    if (start != 0)
        description = describe_mangled_capture(bytes + start, size - start);
    if (description == NULL && (start != 0 || ktrace_holds_records(bytes, size)))
        return INPUT_KTRACE;
    if (description == NULL && find_magic(bytes, size) == size)
        description = describe_by_look(bytes, size);
    if (description != NULL)
        snprintf(message, message_size, "the input is %s", description);
    else if (!describe_late_fxt(bytes, size, message, message_size))
        describe_unknown(bytes, size, message, message_size);
    return INPUT_OTHER;
}

bool sniff_has_magic(const uint8_t *bytes, size_t size)
{
    return size >= FXT_WORD && load_le64(bytes) == FXT_MAGIC;
}

uint32_t sniff_own_provider(const uint8_t *bytes, size_t size)
{
    const size_t length = strlen(FXT_OWN_PROVIDER);
    if (size < 2 * FXT_WORD + length || !sniff_has_magic(bytes, size))
        return 0;
    const uint64_t header = load_le64(bytes + FXT_WORD);
    const bool is_own = fxt_get(header, FXT_RECORD_TYPE) == FXT_RECORD_METADATA &&
                        fxt_get(header, FXT_METADATA_TYPE) == FXT_METADATA_PROVIDER_INFO &&
                        fxt_get(header, FXT_PROVIDER_NAME_LENGTH) == length &&
                        memcmp(bytes + 2 * FXT_WORD, FXT_OWN_PROVIDER, length) == 0;
    return is_own ? (uint32_t)fxt_get(header, FXT_PROVIDER_ID) : 0;
}

bool sniff_has_kernel_provider(const uint8_t *bytes, size_t size)
{
    bool has_provider = false;
    for (size_t at = sniff_banner_size(bytes, size), step = 0;
         (step = fxt_whole_record_size(bytes + at, size - at)) != 0; at += step) {
        if (has_provider && load_le64(bytes + at) == FXT_MAGIC && size - at >= 2 * FXT_WORD &&
            load_le64(bytes + at + FXT_WORD) == FXT_RATE_HEADER)
            return true;
        has_provider |= is_provider_record(load_le64(bytes + at));
    }
    return false;
}

static bool holds_base64_line(const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at + 1 < size; at++) {
        const char *message = bytes[at] == '\n' ? find_signature(ENCODED, COUNT_OF(ENCODED),
                                                                 bytes + at + 1, size - at - 1)
                                                : NULL;
        if (message != NULL && strcmp(message, BASE64) == 0)
            return true;
    }
    return false;
}

static bool holds_shifted_records(const uint8_t *bytes, size_t size)
{
    for (size_t shift = 0; shift < min_size(size, KTRACE_ALIGNMENT); shift++) {
        if (ktrace_holds_records(bytes + shift, size - shift))
            return true;
    }
    return false;
}

// One that was turned into text, or has other bytes around it, can still be recovered.
static bool may_hold_capture(const uint8_t *bytes, size_t size)
{
    const char *text = describe_text(bytes, size);
    return (text != NULL && strcmp(text, HEX_DUMP) == 0) ||
           find_signature(ENCODED, COUNT_OF(ENCODED), bytes, size) != NULL ||
           find_magic(bytes, size) < size || is_later_read(bytes, size) ||
           holds_fxt_records(bytes, size) || ktrace_has_header(bytes, size) ||
           holds_shifted_records(bytes, size) || holds_base64_line(bytes, size) ||
           ktrace_leading_bytes(bytes, size) != 0;
}

const char *sniff_irreplaceable(const uint8_t *bytes, size_t size)
{
    if (sniff_own_provider(bytes, size) != 0)
        return NULL;
    if (classify_fxt(bytes, size) == INPUT_FINISHED_FXT)
        return "FXT that ktrace2fxt did not make";
    if (find_signature(PACKED, COUNT_OF(PACKED), bytes, size) != NULL)
        return "a compressed file or an archive";
    return classify_fxt(bytes, size) == INPUT_KERNEL_FXT || may_hold_capture(bytes, size)
               ? "a ktrace capture"
               : NULL;
}
