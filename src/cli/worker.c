#include "cli/worker.h"

#ifdef __STDC_NO_THREADS__

void worker_start(struct worker *worker, worker_task_fn *task, void *context)
{
    (void)worker;
    (void)task;
    (void)context;
}

bool worker_run(struct worker *worker)
{
    return worker->has_thread;
}

void worker_wait(struct worker *worker)
{
    (void)worker;
}

void worker_stop(struct worker *worker)
{
    (void)worker;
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

void worker_start(struct worker *worker, worker_task_fn *task, void *context)
{
    *worker = (struct worker){.task = task, .context = context};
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

bool worker_run(struct worker *worker)
{
    if (worker->has_thread)
        set_flag(worker, &worker->is_busy, true);
    return worker->has_thread;
}

void worker_wait(struct worker *worker)
{
    if (!worker->has_thread)
        return;
    mtx_lock(&worker->lock);
    while (worker->is_busy)
        cnd_wait(&worker->changed, &worker->lock);
    mtx_unlock(&worker->lock);
}

void worker_stop(struct worker *worker)
{
    if (!worker->has_thread)
        return;
    set_flag(worker, &worker->is_stopping, true);
    thrd_join(worker->thread, NULL);
    cnd_destroy(&worker->changed);
    mtx_destroy(&worker->lock);
    worker->has_thread = false;
}

#endif
