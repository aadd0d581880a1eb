/* Examines a program's file before it runs, to explain why it could not load the agent. */
#ifndef SYNCSCOPE_HOST_ATTACHABLE_H
#define SYNCSCOPE_HOST_ATTACHABLE_H

/* NULL if no reason is known. That includes a program that is not found, which exec will report. */
const char *why_not_attachable(const char *name);

#endif
