/* Counts the pages of libsync.so's zeroed data that the process has written. */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <sync/all.h>

/* In /proc/PID/pagemap. A page that was only read is the kernel's shared page of zeros. */
#define MAPPED_EXCLUSIVELY (UINT64_C(1) << 56)

static int count_pages(uintptr_t start, uintptr_t end)
{
    const uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    const int pagemap = open("/proc/self/pagemap", O_RDONLY);
    int pages = 0;

    /* The first page is shared with data that the loader has written. */
    for (uintptr_t page = start / page_size + 1; page * page_size < end; page++) {
        uint64_t entry;

        if (pread(pagemap, &entry, sizeof entry, (off_t)(page * sizeof entry)) != sizeof entry)
            abort();
        pages += (entry & MAPPED_EXCLUSIVELY) != 0;
    }
    close(pagemap);
    return pages;
}

static int count_in_libsync(struct dl_phdr_info *module, size_t size, void *pages)
{
    (void)size;
    for (int i = 0; strstr(module->dlpi_name, "libsync.so") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const uintptr_t start = module->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && segment->p_memsz > segment->p_filesz)
            *(int *)pages += count_pages(start + segment->p_filesz, start + segment->p_memsz);
    }
    return 0;
}

static int report(const char *when)
{
    int pages = 0;

    dl_iterate_phdr(count_in_libsync, &pages);
    printf("resident %s: %d pages\n", when, pages);
    return pages;
}

int main(void)
{
    static sync_microlock_t lock;
    const int at_start = report("at start");

    sync_microlock_lock(&lock);
    sync_microlock_unlock(&lock);
    (void)!sync_atomic_wait_until_u8(&lock, 0, sync_deadline_after(1000000));
    return report("after a lock and a sleep") <= at_start;
}
