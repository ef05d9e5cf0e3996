/* A clock, and a way for any thread to notice Ctrl-C, spelled for POSIX and Windows.
 *
 * Between `pt_sigint_listen` and `pt_sigint_leave`, `pt_sigint_count` grows with each SIGINT. The
 * handler that was there still runs, and is put back when the last listener leaves. */
#ifndef PT_SIGNALS_H
#define PT_SIGNALS_H

#include "threads.h"

static int64_t pt_sigint_count, pt_sigint_listeners, pt_sigint_is_changing;

#ifdef _WIN32
static inline int64_t pt_milliseconds(void) { return (int64_t)GetTickCount64(); }

static inline BOOL WINAPI pt_sigint_handler(DWORD event) {
    if (event == CTRL_C_EVENT) pt_atomic_add(&pt_sigint_count, 1);
    return FALSE;
}

static inline void pt_sigint_install(void) { SetConsoleCtrlHandler(pt_sigint_handler, TRUE); }
static inline void pt_sigint_restore(void) { SetConsoleCtrlHandler(pt_sigint_handler, FALSE); }
#else
#include <signal.h>
#include <time.h>

static inline int64_t pt_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct sigaction pt_sigint_before;
static int64_t pt_sigint_is_passing_on;

static inline void pt_sigint_handler(int number, siginfo_t *info, void *context) {
    pt_atomic_add(&pt_sigint_count, 1);
    /* A handler that was installed over this one may pass the signal back. */
    if (pt_atomic_exchange(&pt_sigint_is_passing_on, 1)) return;
    if (pt_sigint_before.sa_flags & SA_SIGINFO) pt_sigint_before.sa_sigaction(number, info, context);
    else pt_sigint_before.sa_handler(number);
    pt_atomic_exchange(&pt_sigint_is_passing_on, 0);
}

static inline void pt_sigint_install(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN || action.sa_sigaction == pt_sigint_handler)
        return;
    pt_sigint_before = action;
    action.sa_sigaction = pt_sigint_handler;
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
}

static inline void pt_sigint_restore(void) {
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_sigaction == pt_sigint_handler)
        sigaction(SIGINT, &pt_sigint_before, NULL);
}
#endif

static inline void pt_sigint_change(int64_t step) {
    while (pt_atomic_exchange(&pt_sigint_is_changing, 1)) {}
    pt_sigint_listeners += step;
    if (step > 0 && pt_sigint_listeners == 1) pt_sigint_install();
    if (pt_sigint_listeners == 0) pt_sigint_restore();
    pt_atomic_exchange(&pt_sigint_is_changing, 0);
}

#define pt_sigint_listen() pt_sigint_change(1)
#define pt_sigint_leave() pt_sigint_change(-1)

/* For a forked child, which has none of the listeners. */
static inline void pt_sigint_forget(void) {
    pt_sigint_listeners = pt_sigint_is_changing = 0;
    pt_sigint_restore();
}

#endif
