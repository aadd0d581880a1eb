#include "agent/profile/own_memory.h"

#include <string.h>
#include <sys/uio.h>

#include "agent/profile/thread_clock.h"
#include "agent/sandbox.h"

enum {
    LOWEST_MAPPING = 1 << 16,
    ADDRESS_BITS = 48,
};

/* It names the calling thread, since the main thread may have ended. */
bool own_memory_read(uintptr_t address, void *bytes, size_t size)
{
    const struct iovec local = {bytes, size};
    const struct iovec remote = {(void *)address, size};

    return !sandbox_is_on() &&
           process_vm_readv(own_thread_id(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool read_through_cache(void *context, uint64_t address, void *bytes, size_t size)
{
    struct memory_block *cache = context;

    for (size_t done = 0; done < size;) {
        const size_t offset = (address + done) % sizeof cache->bytes;
        const uint64_t block = address + done - offset;
        const size_t room = sizeof cache->bytes - offset;
        const size_t part = size - done < room ? size - done : room;

        if (block != cache->address)
            cache->address =
                own_memory_read((uintptr_t)block, cache->bytes, sizeof cache->bytes) ? block : 0;
        if (!cache->address) {
            memset(bytes, 0, size);
            return false;
        }
        memcpy((char *)bytes + done, cache->bytes + offset, part);
        done += part;
    }
    return true;
}

struct memory_reader own_memory(struct memory_block *cache)
{
    return (struct memory_reader){read_through_cache, cache};
}

static bool may_be_pointer(uint64_t word)
{
    return word % sizeof(void *) == 0 && word >= LOWEST_MAPPING && !(word >> ADDRESS_BITS);
}

/* The sanitizers would object to the reading of other functions' frames. */
__attribute__((noinline, no_sanitize("address"))) uintptr_t
find_on_stack(uintptr_t top, bool (*is_wanted)(const void *context, uintptr_t pointer),
              const void *context, uint32_t *hint)
{
    const uintptr_t *end = (const uintptr_t *)top;
    volatile uintptr_t bottom = 0;

    /* This pushes every register that a caller may have left a value in. */
    __builtin_unwind_init();

    const size_t count = (top - (uintptr_t)&bottom) / sizeof *end;
    if (*hint && *hint < count && may_be_pointer(end[-(ptrdiff_t)*hint]) &&
        is_wanted(context, end[-(ptrdiff_t)*hint]))
        return end[-(ptrdiff_t)*hint];
    for (uint32_t at = 1; at < count; at++) {
        const uintptr_t word = end[-(ptrdiff_t)at];

        if (may_be_pointer(word) && is_wanted(context, word)) {
            *hint = at;
            return word;
        }
    }
    return 0;
}
