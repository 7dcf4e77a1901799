// Runs one task again and again on a second thread, so that I/O overlaps with conversion. A worker
// that has no thread runs the task itself, when it is waited for: any sooner, a read from a
// stalled pipe would hold up the work on what came before.
#ifndef CLI_WORKER_H
#define CLI_WORKER_H

#include <stdbool.h>

// The build defines the second for a C library that lacks threads and does not say so.
#if !defined(__STDC_NO_THREADS__) && !defined(KTRACE2FXT_NO_THREADS)
#define WORKER_HAS_THREADS
#include <threads.h>
#endif

// Starts with a task and its context, and the rest all zeros.
struct worker {
    void (*task)(void *context);
    void *context;
    bool has_thread;
    bool is_busy;
#ifdef WORKER_HAS_THREADS
    bool is_stopping;
    thrd_t thread;
    mtx_t lock;
    cnd_t changed;
#endif
};

// Gives the worker a thread, if there is one to be had.
void worker_start(struct worker *worker);

// Begins one run of the task, whose data is its own until worker_wait() returns.
void worker_run(struct worker *worker);
void worker_wait(struct worker *worker);

// Waits for the task and ends the thread.
void worker_stop(struct worker *worker);

#endif
