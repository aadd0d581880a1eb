/* Finds the command's descendants: its children, their children, and so on. */
#ifndef SYNCSCOPE_HOST_DESCENDANTS_H
#define SYNCSCOPE_HOST_DESCENDANTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct descendant {
    pid_t id, parent;
    bool is_zombie;
};

/*
 * Parents come before their children. The caller frees the result. It reads a file for every
 * process on the machine, and so is slow.
 */
struct descendant *list_descendants(size_t *count);

/* The command's id for the descendant that has `id` in that PID namespace; or 0. */
pid_t descendant_in_namespace(uint64_t pid_namespace, pid_t id);

#endif
