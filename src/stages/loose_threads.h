// In a merge: the threads whose input does not know their process. Perfetto would show each beside
// the same thread of an input that does, so they are held until all inputs have been read.
#ifndef STAGES_LOOSE_THREADS_H
#define STAGES_LOOSE_THREADS_H

#include "base/spool.h"
#include "fxt/packer.h"
#include "fxt/reader.h"

struct loose_threads {
    struct heap *heap;
    struct map owners;       // by tid
    struct map unknown_pids; // that any input made up
    uint64_t unknown_pid;    // that this input did, or 0
    size_t input;
    struct list names;
    struct spool events;       // FXT, with definitions of its own
    struct fxt_packer *packer; // whose writer leads there; NULL until anything is held
};

void loose_threads_init(struct loose_threads *loose, struct scratch *scratch);
void loose_threads_start_input(struct loose_threads *loose);

enum loose_verdict {
    LOOSE_PASSES,
    LOOSE_IS_HELD,
    LOOSE_IS_OF_OTHER_BOOT, // it passes, but another input has its thread in another process
};

// Takes every usable record.
enum loose_verdict loose_threads_see(struct loose_threads *loose, const struct fxt_record *record);

// The thread's true process if its own is made up and another is known; else its own.
uint64_t loose_threads_process(const struct loose_threads *loose, struct fxt_koids koids);

// Feeds the reader what was held. Its events name their threads only through the table, where
// they still have their made-up process.
void loose_threads_release(struct loose_threads *loose, struct fxt_reader *reader);

#endif
