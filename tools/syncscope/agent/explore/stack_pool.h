/*
 * Stacks for a program that has many threads at once.
 *
 * glibc maps, protects and unmaps each stack by itself, which is a fifth of the time of such a run.
 * The pool cuts many stacks from one mapping, and never frees them. They have the size and the
 * guard that glibc would have given them, and pthread_getattr_np() reports both.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STACK_POOL_H
#define SYNCSCOPE_AGENT_EXPLORE_STACK_POOL_H

#include <pthread.h>

/* The real pthread_create(). If `attributes` is NULL, the stack may come from the pool. */
int stack_pool_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*routine)(void *),
                      void *argument);

#endif
