/* How the text of a finding refers to a thread or an object. The results are not escaped. */
#ifndef SYNCSCOPE_REPORT_DESCRIBE_H
#define SYNCSCOPE_REPORT_DESCRIBE_H

#include <stdio.h>

#include "model/finding.h"

/* `the main thread`, or `thread 12 "worker"`. NULL gives `a thread`. */
const char *describe_thread(struct memory_region *memory, const struct thread_ref *thread);

/* The event's other threads, as in `thread 12 "a" or thread 13 "b"`. */
const char *describe_others(struct memory_region *memory, const struct thread_event *event);

/* The last part of a path, or the last two for Python's `logging/__init__.py`. */
const char *describe_file(const char *path);

/* A long name loses its template arguments, as in `std::map<...>::find`. */
const char *describe_function(struct memory_region *memory, const char *name);

/* Prints that, escaped. */
void put_function(FILE *out, const char *name);

/* `waits for mutex a`, `waits for thread 12 "b" to end` and so on, but not who is in the way. */
const char *describe_wait(struct memory_region *memory, const struct thread_event *wait);

/* The same for any event that tells what a thread does now, such as `sleeps`. */
const char *describe_activity(struct memory_region *memory, const struct thread_event *event);

/* `mutex queue_lock`, or the kind and the address if it has no name. NULL gives `an object`. */
const char *describe_object(struct memory_region *memory, const struct finding_object *object);

/* Whether its waiters are woken by a "post", and not by a "signal". False for NULL. */
bool is_semaphore(const struct finding_object *object);

/* The verb for an access in a data race. */
const char *describe_access(enum event_kind kind);

#endif
