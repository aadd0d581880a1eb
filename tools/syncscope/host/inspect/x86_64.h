/* What the inspector reads from machine code, where neither symbols nor registers say it. */
#ifndef SYNCSCOPE_HOST_INSPECT_X86_64_H
#define SYNCSCOPE_HOST_INSPECT_X86_64_H

#include "host/inspect/target.h"

/* Whether the system call that ends at `pc` is that of syscall(3), and so is not glibc's own. */
bool code_is_generic_syscall(struct target *target, uint64_t pc);

/* The number of the system call that ends at `pc`, or PROC_NO_SYSCALL if the code does not show. */
long code_syscall_number(struct target *target, uint64_t pc);

/* Whether a call instruction in some module ends there. It gives a direct call's callee, or 0. */
bool code_is_return_address(struct target *target, uint64_t address, uint64_t *callee);

/* Where the call that ends there leads through the PLT or the GOT. 0 for any other instruction. */
uint64_t code_imported_callee(struct target *target, uint64_t return_address);

/* How much the prologue that goes on at `start` takes from the stack pointer before `end`. */
uint64_t code_frame_size(struct target *target, uint64_t start, uint64_t end);

/* Whether that code seems to move the stack pointer by an amount that is not constant. */
bool code_resizes_frame(struct target *target, uint64_t start, uint64_t end);

/*
 * Lists the addresses that the code between `start` and `end` seems to name, with those of the
 * imported functions that it calls. It does not decode the instructions, so some of them are wrong.
 * Returns how many, which is `room` at most.
 */
size_t code_addresses(struct target *target, uint64_t start, uint64_t end, uint64_t *addresses,
                      size_t room);

#endif
