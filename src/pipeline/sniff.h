// Tells from its first bytes what a file is, and what to do with one that is no trace of ours.
#ifndef PIPELINE_SNIFF_H
#define PIPELINE_SNIFF_H

#include "ktrace/records/head.h"

// Ends a message that advises a pipe, after the colon and the tool that unpacks the input.
#define SNIFF_PIPE_ADVICE " FILE | ktrace2fxt - out.fxt"

enum input_kind {
    INPUT_KTRACE,
    INPUT_KERNEL_FXT, // a kernel's buffer since late 2022
    INPUT_FINISHED_FXT,
    INPUT_OTHER,
};

// For INPUT_OTHER, `message` says what the file is and gives the next step.
enum input_kind sniff_input(const uint8_t *bytes, size_t size, char *message, size_t message_size);

// Where a kernel's buffer lies in the input: after a banner, or with an earlier trace's leftovers
// before its header.
struct buffer_start {
    size_t records_at; // SIZE_MAX if it is no buffer
    size_t header_at;  // the size of the bytes, if it lies beyond them
    bool has_leftovers;
};
struct buffer_start sniff_buffer_start(const uint8_t *bytes, size_t size);

// The size of the text, such as a shell's banner, that comes before a finished FXT file; else 0.
size_t sniff_banner_size(const uint8_t *bytes, size_t size);

// Whether these bytes of a finished file show that it has a kernel's records to repair.
bool sniff_has_kernel_provider(const uint8_t *bytes, size_t size);

// Whether it starts as all FXT does that we write.
bool sniff_has_magic(const uint8_t *bytes, size_t size);

// The id of our own provider, if the file starts with the magic record and that; else 0.
uint32_t sniff_own_provider(const uint8_t *bytes, size_t size);

// What the file is, such as "a ktrace capture", if it is or may hold a recording, which cannot be
// made again; else NULL. Like sniff_input() it needs the file's whole head.
const char *sniff_irreplaceable(const uint8_t *bytes, size_t size);

#endif
