// Works out who woke whom. A wake names only a wait queue, and the woken thread logs the queue
// once it runs: its waker is among the wakes of that queue between its block and its switch-in.
#ifndef IMPORT_WAKEUPS_H
#define IMPORT_WAKEUPS_H

#include "import/state.h"

void wakeups_init(struct importer *importer);

void start_waiting(struct importer *importer, struct thread *thread, uint64_t queue);
void stop_waiting(struct importer *importer, struct thread *thread);

// `wakes_one` if the record shows that it cannot have woken several threads.
void note_wake(struct importer *importer, uint64_t queue, struct anchor anchor, bool wakes_one);

// For a thread that a wake has brought back from `queue`: draws the arrow if the trace settles
// which wake that was. `wakes_one` if wakes of this queue never wake several threads.
void link_to_waker(struct importer *importer, struct thread *thread, uint64_t queue,
                   bool wakes_one);

// No arrow crosses a gap, where the true wake may be lost.
void forget_wakes(struct importer *importer);

#endif
