/* Decides what to report about an inspection whose waits are known. */
#ifndef SYNCSCOPE_HOST_INSPECT_DIAGNOSE_H
#define SYNCSCOPE_HOST_INSPECT_DIAGNOSE_H

#include "host/findings.h"
#include "host/inspect/hangs.h"

/* Whether a hang is to be left out, as someone else reports it. */
typedef bool hang_filter_t(void *context, const struct hang *hang);

/* Adds a finding for each certain hang that a fresh look confirms. `skips` may be NULL. */
void diagnose_hangs(struct inspection *inspection, struct findings *findings, hang_filter_t *skips,
                    void *context);

/* Guesses holders, and adds a note on each hang that needs a guess. */
void diagnose_probable_hangs(struct inspection *inspection, struct findings *findings);

/* Does that too, and adds notes on long waits and on what could not be read. */
void diagnose_notes(struct inspection *inspection, struct findings *findings);

#endif
