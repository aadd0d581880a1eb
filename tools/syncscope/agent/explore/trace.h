/*
 * The schedule trace: the list of thread switches that a report shows. Only a run that is to be
 * explained keeps one, and in any other run these functions do nothing.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_TRACE_H
#define SYNCSCOPE_AGENT_EXPLORE_TRACE_H

#include "agent/check/emit.h"
#include "agent/explore/missing_order.h"

/* For an OP_PICK_ operation, which switches no thread, `next` is `self`. */
void trace_note_switch(const struct explored_thread *self, const struct explored_thread *next,
                       bool yields, bool is_deviation);

/* Adds to the OP_PICK_VALUE or OP_PICK_PLACE just noted: the store that the access did not see. */
void trace_note_unseen_store(const struct store_origin *store);

/* These two are for building a finding. The second adds no event for a site with no stack. */
struct thread_identity trace_identity_of(uint32_t number);
void trace_add_order(struct finding_builder *finding, enum event_kind kind,
                     struct atomic_site site);

/* Sends the trace to the command, unless it has been sent. Call it inside the guard. */
void trace_send(void);

#endif
