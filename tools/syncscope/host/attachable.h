/* Looks at a program before it runs, so that one which cannot load the agent gets a reason. */
#ifndef SYNCSCOPE_HOST_ATTACHABLE_H
#define SYNCSCOPE_HOST_ATTACHABLE_H

/* NULL if nothing is known against it; a name that is not found is left for exec to report. */
const char *why_not_attachable(const char *name);

#endif
