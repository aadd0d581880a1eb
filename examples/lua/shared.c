/*
 * What the states share:
 *
 *     lock(name)           holds a counter's lock until the calling function ends, in any way
 *     add(name, amount)    returns the new value; the caller must have the lock
 *     is_locked(name)      whether any thread has it
 *     advance()            adds one to the stage, which puts threads in order
 *     await(stage)         waits until it has got so far
 */
#include <string.h>

#include "vm.h"

static struct counter {
    sync_microlock_t lock;
    lua_Integer value;
    char name[SYNC_NAME_SIZE];
} counters[16];

static uint32_t stage;

static struct counter *find_or_add(const char *name)
{
    static sync_microlock_t naming;
    SYNC_MICROLOCK_GUARD(&naming);

    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        if (!*counters[i].name) {
            memcpy(counters[i].name, name, strlen(name));
            (void)sync_name_set(&counters[i].lock, name);
        }
        if (strcmp(counters[i].name, name) == 0)
            return &counters[i];
    }
    return NULL;
}

static struct counter *check_counter(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 1);

    luaL_argcheck(lua, *name && strlen(name) < SYNC_NAME_SIZE, 1, "the name is empty or too long");

    struct counter *counter = find_or_add(name);
    luaL_argcheck(lua, counter, 1, "there are too many counters");
    return counter;
}

static int lock(lua_State *lua)
{
    struct counter *counter = check_counter(lua);

    vm_pop_own_frame(lua);
    if (sync_frames_lock(&vm_thread_of(lua)->frames, &counter->lock) != SYNC_FRAMES_OK)
        return luaL_error(lua, "too many frames and locks");
    return 0;
}

static int add(lua_State *lua)
{
    struct counter *counter = check_counter(lua);

    counter->value = luaL_intop(+, counter->value, luaL_checkinteger(lua, 2));
    lua_pushinteger(lua, counter->value);
    return 1;
}

static int is_locked(lua_State *lua)
{
    lua_pushboolean(lua, sync_microlock_is_locked(&check_counter(lua)->lock));
    return 1;
}

static int advance(lua_State *lua)
{
    /* Pairs with the acquire in await(). */
    __atomic_fetch_add(&stage, 1, __ATOMIC_RELEASE);
    sync_atomic_notify_all(&stage);
    (void)lua;
    return 0;
}

static int await(lua_State *lua)
{
    const lua_Integer wanted = luaL_checkinteger(lua, 1);

    for (uint32_t seen; (seen = __atomic_load_n(&stage, __ATOMIC_ACQUIRE)) < wanted;)
        sync_atomic_wait(&stage, seen);
    return 0;
}

void vm_open_shared(lua_State *lua)
{
    lua_register(lua, "lock", lock);
    lua_register(lua, "add", add);
    lua_register(lua, "is_locked", is_locked);
    lua_register(lua, "advance", advance);
    lua_register(lua, "await", await);
}
