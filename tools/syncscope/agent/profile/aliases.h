/*
 * Some waiters sleep on a word that is not the object they wait for: one of their own, or several.
 * While such a wait lasts the word is an *alias*, and a wake of it is a release of the object.
 */
#ifndef SYNCSCOPE_AGENT_PROFILE_ALIASES_H
#define SYNCSCOPE_AGENT_PROFILE_ALIASES_H

#include "agent/events.h"

enum {
    MAX_ALIASES = 7 /* of one wait */
};

/* The aliases of one wait. All zero is none. */
struct alias_list {
    uint16_t count;
    uint16_t slots[MAX_ALIASES];
};

/* If there is no room, wakes of the word go unseen. */
void aliases_add(struct alias_list *list, const volatile void *word, const struct object *object);
void aliases_remove(const struct alias_list *list);

/* Gives the address and the kind of the word's object. Returns false if the word is no alias. */
bool alias_find(const volatile void *word, struct object *object);

void aliases_after_fork(void);

#endif
