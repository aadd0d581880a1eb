/*
 * What the library uses of POSIX threads. On Windows it needs no library of them: no thread is
 * cancelled or unwound there, no process forks, and windows_thread.c has the key.
 */
#ifndef SYNC_PLATFORM_THREAD_H
#define SYNC_PLATFORM_THREAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef _WIN32

#include <pthread.h>

typedef pthread_t sync_thread_t;
typedef pthread_key_t sync_key_t;

#define sync_thread_self pthread_self
#define sync_key_create pthread_key_create
#define sync_key_delete pthread_key_delete
#define sync_key_get pthread_getspecific
#define sync_key_set pthread_setspecific
#define sync_at_fork pthread_atfork

#define SYNC_CLEANUP_PUSH(function, argument) pthread_cleanup_push(function, argument)
#define SYNC_CLEANUP_POP() pthread_cleanup_pop(false)
#define SYNC_DISABLE_CANCEL(saved) ((void)pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, saved))
#define SYNC_RESTORE_CANCEL(state, replaced) ((void)pthread_setcancelstate(state, replaced))

#else

typedef uint32_t sync_thread_t;

/* There can be only one key. */
typedef uint8_t sync_key_t;

sync_thread_t sync_thread_self(void);
int sync_key_create(sync_key_t *key, void (*destructor)(void *));
int sync_key_delete(sync_key_t key);
void *sync_key_get(sync_key_t key);
int sync_key_set(sync_key_t key, void *value);

/*
 * The caller's own bytes, zero at first, in place of a thread-local variable. gcc emulates those,
 * and may free them before the key's destructor has run. The first call on a thread allocates.
 */
#define SYNC_THREAD_LOCALS_SIZE 64
void *sync_thread_locals(void);

#define sync_at_fork(prepare, parent, child) ((void)(prepare), (void)(parent), (void)(child), 0)

#define SYNC_CLEANUP_PUSH(function, argument) ((void)(function), (void)(argument))
#define SYNC_CLEANUP_POP() ((void)0)
#define SYNC_DISABLE_CANCEL(saved) ((void)(saved))
#define SYNC_RESTORE_CANCEL(state, replaced) ((void)(replaced))

#endif

#endif
