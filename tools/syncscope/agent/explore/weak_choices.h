/* Decides how far a search departs from sequential consistency, where the memory model lets it. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_WEAK_CHOICES_H
#define SYNCSCOPE_AGENT_EXPLORE_WEAK_CHOICES_H

#include <stdbool.h>
#include <stdint.h>

/* With `is_always_stale`, no load reads the last store if it may read another. */
void weak_choices_start(bool is_always_stale);

/* These return the choices of OP_PICK_VALUE, OP_PICK_PLACE and OP_PICK_FAILURE. */
uint32_t weak_choose_value(uint32_t count);
uint32_t weak_choose_place(uint32_t count);
bool weak_choose_failure(void);

#endif
