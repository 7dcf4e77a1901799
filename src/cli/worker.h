// Runs one task again and again on a second thread, so that I/O overlaps with conversion.
#ifndef CLI_WORKER_H
#define CLI_WORKER_H

#include <stdbool.h>

#ifndef __STDC_NO_THREADS__
#include <threads.h>
#endif

typedef void worker_task_fn(void *context);

// Starts as all zeros.
struct worker {
    bool has_thread;
#ifndef __STDC_NO_THREADS__
    bool is_busy;
    bool is_stopping;
    worker_task_fn *task;
    void *context;
    thrd_t thread;
    mtx_t lock;
    cnd_t changed;
#endif
};

// Leaves `has_thread` false where there are no threads, or one cannot be started. The other calls
// then do nothing.
void worker_start(struct worker *worker, worker_task_fn *task, void *context);

// Begins one run of the task, whose data is its own until worker_wait() returns. Returns false if
// there is no thread, so that the caller must do the work itself.
bool worker_run(struct worker *worker);
void worker_wait(struct worker *worker);

// Waits for the task and ends the thread.
void worker_stop(struct worker *worker);

#endif
