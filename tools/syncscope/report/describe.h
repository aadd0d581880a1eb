/* How the text of a finding refers to a thread or an object. The results are not escaped. */
#ifndef SYNCSCOPE_REPORT_DESCRIBE_H
#define SYNCSCOPE_REPORT_DESCRIBE_H

#include "model/finding.h"

/* `the main thread`, or `thread 12 "worker"`. NULL gives thread 0. */
const char *describe_thread(struct memory_region *memory, const struct thread_ref *thread);

/* `mutex queue_lock`, or the kind and the address if it has no name. NULL gives `an object`. */
const char *describe_object(struct memory_region *memory, const struct finding_object *object);

/* Whether its waiters are woken by a "post", and not by a "signal". False for NULL. */
bool is_semaphore(const struct finding_object *object);

#endif
