/*
 * How `inspect` reads the checker's records of a process that runs under `check`. The agent has an
 * ELF note that points to this struct, in the same way as sync/impl/layout.h describes. The two
 * commands may be of different builds, so raise the version if a field changes its meaning, or if
 * the numbers of enum kind do.
 */
#ifndef SYNCSCOPE_MODEL_CHECKER_LAYOUT_H
#define SYNCSCOPE_MODEL_CHECKER_LAYOUT_H

#include <stdint.h>

#define CHECKER_LAYOUT_NOTE "syncscope-check"
#define CHECKER_LAYOUT_VERSION 2

/* Each number is the offset of that field in that record, or the record's size. */
struct checker_layout {
    const void *newest_thread; /* the address of a pointer to the first record of a list */
    const void *alarm_process; /* that of a pid_t: the process's own id, if it has set an alarm */
    struct {
        uint32_t next, state, id, holds, hold_count, wait_depth, waits;
        uint32_t alive, exited, lost; /* the values of `state` */
        uint32_t fiber;               /* a pointer, which is NULL in a thread's record */
    } thread;
    struct {
        uint32_t size, address, mode;
    } wait;
    struct {
        uint32_t size, address, mode, site, serial, object;
    } hold;
    struct {
        uint32_t kind, bit, reads;
    } mode;
    uint32_t object_serial; /* a hold whose serial differs from its object's is stale */
    struct {
        uint32_t frames, size; /* in bytes. Frames are outermost first */
    } stack;
    struct {
        uint32_t size, module, address;
    } frame;
    struct {
        uint32_t function; /* a pointer, which is NULL except for a logical frame */
    } module;
};

#endif
