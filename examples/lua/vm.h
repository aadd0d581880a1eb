/* Lua 5.4 with a state for each thread, and shared counters, each under a byte lock. */
#ifndef EXAMPLES_LUA_VM_H
#define EXAMPLES_LUA_VM_H

#include <lauxlib.h>
#include <lua.h>
#include <pthread.h>

#include <sync/all.h>

struct vm_thread {
    sync_safepoint_thread_t safepoint; /* first, so that a pointer to it is one to us */
    sync_frames_t frames;
    sync_frames_entry_t entries[256];
    lua_State *lua;
    int number;
    pthread_t handle;
    bool failed;
};

extern sync_safepoint_group_t vm_threads;

static inline struct vm_thread *vm_thread_of(lua_State *lua)
{
    return *(struct vm_thread **)lua_getextraspace(lua);
}

/* frames.c */

/* From now on the side stack follows Lua's calls and lines, and each line polls. */
void vm_follow_frames(struct vm_thread *self);

/* For a C function that acts for its caller, whose frame is then the top one. */
void vm_pop_own_frame(lua_State *lua);

/* Lua's call(f, ...), the only call that a debugger can end early. */
int vm_call(lua_State *lua);
sync_frames_accepts_t vm_accepts_return;

/* These add global functions to a state. */
void vm_open_shared(lua_State *lua);
void vm_open_debugger(lua_State *lua);

#endif
