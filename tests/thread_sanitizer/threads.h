// C11's threads on top of POSIX's, since ThreadSanitizer sees only those. The check `threads` puts
// this before the C library's header.
#ifndef TESTS_THREAD_SANITIZER_THREADS_H
#define TESTS_THREAD_SANITIZER_THREADS_H

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

typedef pthread_t thrd_t;
typedef pthread_mutex_t mtx_t;
typedef pthread_cond_t cnd_t;

#define thrd_success 0
#define mtx_plain NULL
#define mtx_init pthread_mutex_init
#define mtx_lock pthread_mutex_lock
#define mtx_unlock pthread_mutex_unlock
#define mtx_destroy pthread_mutex_destroy
#define cnd_init(condition) pthread_cond_init(condition, NULL)
#define cnd_signal pthread_cond_signal
#define cnd_wait pthread_cond_wait
#define cnd_timedwait pthread_cond_timedwait
#define cnd_destroy pthread_cond_destroy
#define thrd_join pthread_join
#define thrd_sleep nanosleep

struct thread_start {
    int (*function)(void *);
    void *argument;
};

static inline void *start_thread(void *context)
{
    const struct thread_start start = *(struct thread_start *)context;
    free(context);
    start.function(start.argument);
    return NULL;
}

static inline int thrd_create(thrd_t *thread, int (*function)(void *), void *argument)
{
    struct thread_start *start = malloc(sizeof *start);
    if (start == NULL)
        return -1;
    *start = (struct thread_start){function, argument};
    return pthread_create(thread, NULL, start_thread, start);
}

#endif
