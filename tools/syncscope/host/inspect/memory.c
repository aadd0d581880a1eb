#include "host/inspect/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    CACHED_PAGES = 251 /* a prime, since thread stacks lie at equal distances */
};

struct page_cache {
    uint64_t generation;
    struct cached_page {
        const struct target *target;
        uint64_t address, generation;
        bool is_readable;
        unsigned char bytes[TARGET_PAGE_SIZE];
    } pages[CACHED_PAGES];
};

static int compare_to_segment(const void *address, const void *element)
{
    const struct core_segment *segment = element;

    return (*(const uint64_t *)address >= segment->end) -
           (*(const uint64_t *)address < segment->start);
}

/* A core leaves out the pages that are as in their files, such as code. */
static bool read_core_page(struct target *target, uint64_t address, unsigned char *bytes)
{
    const struct core_segment *segment =
        target->segment_count ? bsearch(&address, target->segments, target->segment_count,
                                        sizeof *target->segments, compare_to_segment)
                              : NULL;

    if (segment)
        return pread(target->core, bytes, TARGET_PAGE_SIZE,
                     (off_t)(segment->offset + (address - segment->start))) == TARGET_PAGE_SIZE;
    return target->read_file_page && target->read_file_page(target, address, bytes);
}

/* Unlike /proc/PID/mem, this call refuses a device's memory, which a read could disturb. */
static bool read_live_page(const struct target *target, uint64_t address, void *bytes)
{
    const struct iovec local = {bytes, TARGET_PAGE_SIZE};
    const struct iovec remote = {(void *)(uintptr_t)address, TARGET_PAGE_SIZE};

    return process_vm_readv(target->reader, &local, 1, &remote, 1, 0) == TARGET_PAGE_SIZE;
}

/* NULL if it cannot be read. It lasts until the next read. */
static const unsigned char *page_at(struct target *target, uint64_t address)
{
    struct inspection *inspection = target->inspection;

    if (!inspection->page_cache)
        inspection->page_cache =
            region_allocate(&inspection->memory, 1, sizeof *inspection->page_cache);

    struct page_cache *cache = inspection->page_cache;
    struct cached_page *page = &cache->pages[address / TARGET_PAGE_SIZE % CACHED_PAGES];
    if (page->target != target || page->address != address ||
        page->generation != cache->generation) {
        page->is_readable = target_is_live(target) ? read_live_page(target, address, page->bytes)
                                                   : read_core_page(target, address, page->bytes);
        page->target = target;
        page->address = address;
        page->generation = cache->generation;
    }
    return page->is_readable ? page->bytes : NULL;
}

bool memory_read(struct target *target, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const size_t offset = (address + done) % TARGET_PAGE_SIZE;
        const size_t room = TARGET_PAGE_SIZE - offset;
        const size_t part = size - done < room ? size - done : room;
        const unsigned char *page = page_at(target, address + done - offset);

        if (!page) {
            memset(bytes, 0, size);
            return false;
        }
        memcpy((char *)bytes + done, page + offset, part);
        done += part;
    }
    return true;
}

static bool read_of_target(void *target, uint64_t address, void *bytes, size_t size)
{
    return memory_read(target, address, bytes, size);
}

struct memory_reader memory_of_target(struct target *target)
{
    return (struct memory_reader){read_of_target, target};
}

uint64_t memory_word(struct target *target, uint64_t address)
{
    uint64_t word;

    (void)memory_read(target, address, &word, sizeof word);
    return word;
}

uint32_t memory_u32(struct target *target, uint64_t address)
{
    uint32_t word;

    (void)memory_read(target, address, &word, sizeof word);
    return word;
}

uint8_t memory_byte(struct target *target, uint64_t address)
{
    uint8_t byte;

    (void)memory_read(target, address, &byte, sizeof byte);
    return byte;
}

const char *memory_string(struct target *target, uint64_t address, char *text, size_t size)
{
    size_t length = 0;

    while (length + 1 < size && (text[length] = (char)memory_byte(target, address + length)))
        length++;
    text[length] = '\0';
    return text;
}

void memory_forget(struct inspection *inspection)
{
    if (inspection->page_cache)
        inspection->page_cache->generation++;
}
