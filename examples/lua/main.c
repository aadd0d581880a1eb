/* example-lua SCRIPT: loads the script in each of three threads, and calls its main(number). */
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#include "vm.h"

enum {
    THREADS = 3
};

sync_safepoint_group_t vm_threads;

static const char *script;

/*
 * Lua's own print writes piece by piece, so threads would mix their lines. flockfile() is no cure:
 * a __tostring can be stopped at a poll, and dump() would then wait for stdout.
 */
static int print_whole_line(lua_State *lua)
{
    const int count = lua_gettop(lua);
    luaL_Buffer line;

    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        if (i > 1)
            luaL_addstring(&line, "\t");
        luaL_tolstring(lua, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_addstring(&line, "\n");
    (void)fwrite(luaL_buffaddr(&line), 1, luaL_bufflen(&line), stdout);
    (void)fflush(stdout);
    return 0;
}

static int run_script(struct vm_thread *self)
{
    lua_State *lua = self->lua;

    *(struct vm_thread **)lua_getextraspace(lua) = self;
    /* No coroutines: each would need a side stack of its own, and sync_frames_switch(). */
    luaL_requiref(lua, LUA_GNAME, luaopen_base, true);
    vm_open_shared(lua);
    vm_open_debugger(lua);
    lua_register(lua, "call", vm_call);
    lua_register(lua, "print", print_whole_line);
    vm_follow_frames(self);
    if (!sync_safepoint_attach(&vm_threads, &self->safepoint))
        abort();

    int status = luaL_dofile(lua, script);
    if (status == LUA_OK) {
        lua_getglobal(lua, "main");
        lua_pushinteger(lua, self->number);
        status = lua_pcall(lua, 1, 0, 0);
    }
    sync_frames_unwind(&self->frames, 0); /* an error has come here by longjmp */
    sync_safepoint_detach(&self->safepoint);
    return status;
}

static void *run_thread(void *argument)
{
    struct vm_thread *self = argument;

    if (!(self->lua = luaL_newstate()))
        abort();
    self->failed = run_script(self) != LUA_OK;
    if (self->failed)
        (void)fprintf(stderr, "thread %d: %s\n", self->number, luaL_tolstring(self->lua, -1, NULL));
    lua_close(self->lua);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct vm_thread threads[THREADS];
    bool failed = false;

    if (argc != 2 || *argv[1] == '-') {
        (void)fprintf(stderr, "Usage: %s SCRIPT\n", argv[0]);
        return 2;
    }
    script = argv[1];
    for (int i = 0; i < THREADS; i++) {
        threads[i].number = i + 1;
        if (pthread_create(&threads[i].handle, NULL, run_thread, &threads[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i].handle, NULL);
        failed |= threads[i].failed;
    }
    return failed;
}
