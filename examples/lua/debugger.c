/*
 * What one thread can do to the others:
 *
 *     dump()                         stops all threads, and prints their stacks
 *     force_return(thread, value)    returns "ok", or why that thread's top frame cannot return it
 */
#include <stdio.h>

#include "vm.h"

#define STOP_TIMEOUT INT64_C(10000000000)

static void complain(void *unused, sync_safepoint_thread_t *thread)
{
    (void)unused;
    (void)fprintf(stderr, "thread %d does not stop\n", ((struct vm_thread *)thread)->number);
}

static void stop_all(lua_State *lua)
{
    if (sync_safepoint_stop_all(&vm_threads, complain, NULL, sync_deadline_after(STOP_TIMEOUT)) !=
        SYNC_SAFEPOINT_OK)
        luaL_error(lua, "the threads did not stop in time");
}

static int dump(lua_State *lua)
{
    stop_all(lua);
    for (sync_safepoint_thread_t *thread = NULL;
         (thread = sync_safepoint_next(&vm_threads, thread));) {
        printf("thread %d:", ((struct vm_thread *)thread)->number);
        for (sync_frame_t frame = {0}; sync_frames_walk(sync_frames_of(thread), &frame);) {
            if (frame.line)
                printf(" %s:%u", frame.function, frame.line);
            else
                printf(" %s", frame.function);
        }
        printf("\n");
    }
    (void)sync_safepoint_restart_all(&vm_threads);
    return 0;
}

static int force_return(lua_State *lua)
{
    static const char *const answers[] = {
        [SYNC_FRAMES_OK] = "ok",
        [SYNC_FRAMES_NOT_SUSPENDED] = "no such other thread",
        [SYNC_FRAMES_NO_FRAME] = "no frame",
        [SYNC_FRAMES_OPAQUE] = "opaque",
        [SYNC_FRAMES_PENDING] = "pending",
        [SYNC_FRAMES_REFUSED] = "refused",
    };
    const lua_Integer number = luaL_checkinteger(lua, 1);
    const lua_Integer value = luaL_checkinteger(lua, 2);
    sync_frames_result_t result = SYNC_FRAMES_NOT_SUSPENDED;

    stop_all(lua);
    for (sync_safepoint_thread_t *thread = NULL;
         (thread = sync_safepoint_next(&vm_threads, thread));) {
        if (((struct vm_thread *)thread)->number == number)
            result = sync_frames_request_return(thread, (uint64_t)value, vm_accepts_return, NULL);
    }
    (void)sync_safepoint_restart_all(&vm_threads);
    lua_pushstring(lua, answers[result]);
    return 1;
}

void vm_open_debugger(lua_State *lua)
{
    lua_register(lua, "dump", dump);
    lua_register(lua, "force_return", force_return);
}
