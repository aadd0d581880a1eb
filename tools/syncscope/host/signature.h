/* Decides which findings are the same bug, so that it is reported once. */
#ifndef SYNCSCOPE_HOST_SIGNATURE_H
#define SYNCSCOPE_HOST_SIGNATURE_H

#include "model/finding.h"

/*
 * A hash of the kind and of the places in the source code. It does not depend on the process, on
 * thread ids, on the addresses of locks, or on the order of the threads.
 */
uint64_t signature_of(const struct finding *finding);

#endif
