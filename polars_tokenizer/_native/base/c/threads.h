/* OS threads, atomics and thread-local storage, spelled for POSIX and Windows.
 * Every atomic operation is sequentially consistent. */
#ifndef PT_THREADS_H
#define PT_THREADS_H

#include <stdint.h>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define PT_THREAD_LOCAL __declspec(thread)
#define pt_atomic_load(cell) _InterlockedCompareExchange64((cell), 0, 0)
#define pt_atomic_exchange(cell, value) _InterlockedExchange64((cell), (value))
#define pt_atomic_add(cell, amount) _InterlockedExchangeAdd64((cell), (amount))
static inline int pt_atomic_replace(int64_t *cell, int64_t expected, int64_t value) {
    return _InterlockedCompareExchange64(cell, value, expected) == expected;
}
#else
#define PT_THREAD_LOCAL __thread
#define pt_atomic_load(cell) __atomic_load_n((cell), __ATOMIC_SEQ_CST)
#define pt_atomic_exchange(cell, value) __atomic_exchange_n((cell), (value), __ATOMIC_SEQ_CST)
#define pt_atomic_add(cell, amount) __atomic_fetch_add((cell), (amount), __ATOMIC_SEQ_CST)
static inline int pt_atomic_replace(int64_t *cell, int64_t expected, int64_t value) {
    return __atomic_compare_exchange_n(cell, &expected, value, 0, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}
#endif

/* Some platforms' default is as small as 128 KB. */
#define PT_STACK_BYTES (2 << 20)

#ifdef _WIN32
#include <process.h>

#include "win32.h"
typedef HANDLE pt_thread_handle;
#else
#include <pthread.h>
#include <time.h>
typedef struct {
    pthread_t id;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    int has_ended;
} pt_thread_handle;
#endif

typedef struct {
    void (*function)(void *argument);
    void *argument;
    pt_thread_handle handle;
} pt_thread;

#ifdef _WIN32
static inline unsigned __stdcall pt_thread_main(void *thread) {
    ((pt_thread *)thread)->function(((pt_thread *)thread)->argument);
    return 0;
}

static inline int pt_thread_start(pt_thread *thread) {
    thread->handle = (HANDLE)_beginthreadex(NULL, PT_STACK_BYTES, pt_thread_main, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != NULL;
}

static inline int pt_thread_wait(pt_thread *thread, int milliseconds) {
    return WaitForSingleObject(thread->handle, milliseconds) != WAIT_TIMEOUT;
}

static inline void pt_thread_join(pt_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

static inline int pt_after_fork(void (*in_child)(void)) {
    (void)in_child;
    return 1;
}
#else
static inline void *pt_thread_main(void *self) {
    pt_thread *thread = self;
    thread->function(thread->argument);
    pthread_mutex_lock(&thread->handle.lock);
    thread->handle.has_ended = 1;
    pthread_cond_signal(&thread->handle.ended);
    pthread_mutex_unlock(&thread->handle.lock);
    return NULL;
}

static inline int pt_thread_start(pt_thread *thread) {
    pthread_attr_t attributes;
    thread->handle = (pt_thread_handle){.lock = PTHREAD_MUTEX_INITIALIZER,
                                        .ended = PTHREAD_COND_INITIALIZER};
    if (pthread_attr_init(&attributes) != 0) return 0;
    int started = pthread_attr_setstacksize(&attributes, PT_STACK_BYTES) == 0 &&
                  pthread_create(&thread->handle.id, &attributes, pt_thread_main, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static inline int pt_thread_wait(pt_thread *thread, int milliseconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t nanoseconds = until.tv_nsec + (int64_t)milliseconds * 1000000;
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    pthread_mutex_lock(&thread->handle.lock);
    if (!thread->handle.has_ended)
        pthread_cond_timedwait(&thread->handle.ended, &thread->handle.lock, &until);
    int has_ended = thread->handle.has_ended;
    pthread_mutex_unlock(&thread->handle.lock);
    return has_ended;
}

static inline void pt_thread_join(pt_thread *thread) {
    pthread_join(thread->handle.id, NULL);
    pthread_cond_destroy(&thread->handle.ended);
    pthread_mutex_destroy(&thread->handle.lock);
}

static inline int pt_after_fork(void (*in_child)(void)) {
    return pthread_atfork(NULL, NULL, in_child) == 0;
}
#endif

#endif
