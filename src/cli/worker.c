#include "cli/worker.h"

#include "base/bytes.h"
#include "cli/interrupt.h"

static void run_here(struct worker *worker)
{
    interrupt_check();
    if (!worker->has_thread && worker->is_busy) {
        worker->is_busy = false;
        worker->task(worker->context);
    }
}

#ifndef WORKER_HAS_THREADS

void worker_start(struct worker *worker)
{
    (void)worker;
}

void worker_run(struct worker *worker)
{
    worker->is_busy = true;
}

void worker_wait(struct worker *worker)
{
    run_here(worker);
    interrupt_check();
}

void worker_stop(struct worker *worker)
{
    worker_wait(worker);
}

#else

static void set_flag(struct worker *worker, bool *flag, bool value)
{
    mtx_lock(&worker->lock);
    *flag = value;
    mtx_unlock(&worker->lock);
    cnd_signal(&worker->changed);
}

// Returns false when it is time to stop.
static bool await_work(struct worker *worker)
{
    mtx_lock(&worker->lock);
    while (!worker->is_busy && !worker->is_stopping)
        cnd_wait(&worker->changed, &worker->lock);
    const bool has_work = worker->is_busy;
    mtx_unlock(&worker->lock);
    return has_work;
}

static int work(void *context)
{
    struct worker *worker = context;
    while (await_work(worker)) {
        worker->task(worker->context);
        set_flag(worker, &worker->is_busy, false);
    }
    return 0;
}

void worker_start(struct worker *worker)
{
    if (mtx_init(&worker->lock, mtx_plain) != thrd_success)
        return;
    if (cnd_init(&worker->changed) == thrd_success) {
        worker->has_thread = thrd_create(&worker->thread, work, worker) == thrd_success;
        if (worker->has_thread)
            return;
        cnd_destroy(&worker->changed);
    }
    mtx_destroy(&worker->lock);
}

void worker_run(struct worker *worker)
{
    if (worker->has_thread)
        set_flag(worker, &worker->is_busy, true);
    else
        worker->is_busy = true;
}

// The task may wait on a pipe for ever, and a signal handler cannot wake us.
static bool is_busy_after_a_moment(struct worker *worker)
{
    struct timespec limit = {0};
    timespec_get(&limit, TIME_UTC);
    const uint64_t ns = (uint64_t)limit.tv_nsec + NS_PER_SECOND / 20;
    limit.tv_sec += (time_t)(ns / NS_PER_SECOND);
    limit.tv_nsec = (long)(ns % NS_PER_SECOND);
    mtx_lock(&worker->lock);
    while (worker->is_busy &&
           cnd_timedwait(&worker->changed, &worker->lock, &limit) == thrd_success)
        continue;
    const bool is_busy = worker->is_busy;
    mtx_unlock(&worker->lock);
    return is_busy;
}

void worker_wait(struct worker *worker)
{
    run_here(worker);
    while (worker->has_thread && is_busy_after_a_moment(worker))
        interrupt_check();
    interrupt_check();
}

void worker_stop(struct worker *worker)
{
    worker_wait(worker);
    if (!worker->has_thread)
        return;
    set_flag(worker, &worker->is_stopping, true);
    thrd_join(worker->thread, NULL);
    cnd_destroy(&worker->changed);
    mtx_destroy(&worker->lock);
    worker->has_thread = false;
}

#endif
