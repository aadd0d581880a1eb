/* Reaps and kills the command's child processes: the program, and any orphans that it adopts. */
#ifndef SYNCSCOPE_HOST_CHILDREN_H
#define SYNCSCOPE_HOST_CHILDREN_H

#include <stdbool.h>
#include <sys/types.h>

struct children {
    pid_t program; /* the caller sets it once the program has started */
    int events;    /* readable when there is a child to reap; -1 without children_adopt_orphans() */
    bool program_has_ended;
    int status;       /* the program's, from wait(2), once it has ended */
    bool any_left;    /* the program or one of its descendants has not been reaped */
    bool were_killed; /* by children_kill_all() */
};

#define CHILDREN_INIT ((struct children){.events = -1, .any_left = true})

/*
 * Makes the caller the parent of any descendant that is orphaned, and opens `events`. Call it
 * before the program starts, with SIGCHLD blocked in every thread.
 */
void children_adopt_orphans(struct children *children);

/* Reaps each child that has ended. It does not sleep. */
void children_reap(struct children *children);

/* Kills and reaps the program and all its descendants. It needs children_adopt_orphans(). */
void children_kill_all(struct children *children);

#endif
