/*
 * Lua's frames on the side stack. A frame's address is its depth, which is asked of Lua each time:
 * an error skips the hooks of the frames that it leaves, so a count of our own would go wrong.
 */
#include <string.h>

#include "vm.h"

/* Its address is the error that carries an early return, and marks the frames that can have one. */
static char early_return;

static uintptr_t depth_of(lua_State *lua)
{
    lua_Debug unused;
    int depth = 0;

    while (lua_getstack(lua, depth, &unused))
        depth++;
    return (uintptr_t)depth;
}

/* Lua has no name for a function that C calls. Pops the function. */
static const char *global_name(lua_State *lua)
{
    const int function = lua_gettop(lua);
    const char *name = NULL;

    lua_pushglobaltable(lua);
    for (lua_pushnil(lua); !name && lua_next(lua, function + 1); lua_pop(lua, 1)) {
        if (lua_rawequal(lua, function, -1) && lua_type(lua, -2) == LUA_TSTRING)
            name = lua_tostring(lua, -2);
    }
    lua_settop(lua, function - 1);
    return name;
}

static bool is_called_by_vm_call(lua_State *lua)
{
    lua_Debug caller;

    if (!lua_getstack(lua, 1, &caller))
        return false;
    lua_getinfo(lua, "f", &caller);

    const bool is_vm_call = lua_tocfunction(lua, -1) == vm_call;
    lua_pop(lua, 1);
    return is_vm_call;
}

/* A name lives as long as the code or the global that has it. A script must keep its globals. */
static void push_frame(lua_State *lua, lua_Debug *info, uintptr_t depth)
{
    lua_getinfo(lua, "nSl", info);
    if (!info->name) {
        lua_getinfo(lua, "f", info);
        info->name = global_name(lua);
    }

    const bool is_native = strcmp(info->what, "C") == 0;
    const sync_frame_t frame = {
        .address = depth,
        .function = info->name ? info->name : "(anonymous)",
        .file = is_native ? NULL : info->source + (*info->source == '@'),
        .line = is_native ? 0 : (uint32_t)info->currentline,
        .flags = is_native ? SYNC_FRAME_IS_NATIVE : 0,
        .data = is_called_by_vm_call(lua) ? &early_return : NULL,
    };
    if (sync_frames_push(&vm_thread_of(lua)->frames, &frame) != SYNC_FRAMES_OK)
        luaL_error(lua, "too many frames and locks");
}

/* Each case also unwinds what an error has skipped. A tail call ends a frame and its locks. */
static void on_step(lua_State *lua, lua_Debug *info)
{
    struct vm_thread *self = vm_thread_of(lua);
    const uintptr_t depth = depth_of(lua);

    if (info->event != LUA_HOOKLINE) {
        sync_frames_pop(&self->frames, depth);
        if (info->event != LUA_HOOKRET)
            push_frame(lua, info, depth);
        return;
    }
    sync_frames_set_line(&self->frames, depth, (uint32_t)info->currentline);
    if (sync_safepoint_poll(&self->safepoint)) {
        lua_pushlightuserdata(lua, &early_return);
        lua_error(lua);
    }
}

void vm_follow_frames(struct vm_thread *self)
{
    sync_frames_init(&self->frames, self->entries, sizeof self->entries / sizeof *self->entries,
                     SYNC_FRAMES_GROW_UP);
    (void)sync_frames_switch(&self->frames);
    lua_sethook(self->lua, on_step, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
}

void vm_pop_own_frame(lua_State *lua)
{
    sync_frames_pop(&vm_thread_of(lua)->frames, depth_of(lua));
}

/* A hook cannot make a function return, but it can raise an error for its caller to catch. */
int vm_call(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TFUNCTION);
    if (lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0) == LUA_OK)
        return lua_gettop(lua);
    if (lua_touserdata(lua, -1) != &early_return)
        return lua_error(lua);
    lua_pushinteger(lua, (lua_Integer)sync_frames_return_value(&vm_thread_of(lua)->frames));
    return 1;
}

bool vm_accepts_return(void *context, const sync_frame_t *frame, uint64_t value)
{
    (void)context, (void)value;
    return frame->data == &early_return;
}
