/* Tells which findings are one mistake. */
#ifndef SYNCSCOPE_HOST_SIGNATURE_H
#define SYNCSCOPE_HOST_SIGNATURE_H

#include "report/finding.h"

/* The same for the same places in the source, in any process and any order of the threads. */
uint64_t signature_of(const json_t *finding, const struct finding_header *header);

#endif
