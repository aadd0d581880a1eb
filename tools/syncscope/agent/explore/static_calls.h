/*
 * Diverts the calls of those functions of an instrumented module that are not instrumented, such as
 * a static library's or those of Rust's standard library. It does nothing except on x86-64.
 *
 * The unwind table lists the functions. There is no disassembler: any four bytes that would lead
 * exactly to the start of one are taken for a reference to it, which is almost never wrong.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_STATIC_CALLS_H
#define SYNCSCOPE_AGENT_EXPLORE_STATIC_CALLS_H

#include "agent/modules.h"

/*
 * A call sets `*calls_leaf` if the function has no atomic instruction and makes no call itself, and
 * otherwise `*calls_other`. Compilers leave many such leaves out even of code that they instrument.
 *
 * The instrumented functions' own calls of memcpy and the like go to the checked versions in
 * `runtime`, which is libsyncscope-explore.so or NULL. See checked_strings.c.
 */
void static_calls_divert(const struct loaded_module *module, bool uses_got,
                         const struct link_map *runtime, volatile bool *calls_leaf,
                         volatile bool *calls_other);

#endif
