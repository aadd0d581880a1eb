/* What the rest of the library needs from once.c. */
#ifndef SYNC_PRIMITIVES_ONCE_H
#define SYNC_PRIMITIVES_ONCE_H

/* In a child of fork: lets the next caller run each once that another thread was running. */
void sync_once_forget_runners(void);

#endif
