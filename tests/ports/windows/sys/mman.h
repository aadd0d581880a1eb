/* Anonymous mappings, which are all that the unit tests make, on VirtualAlloc(). */
#ifndef TESTS_PORTS_WINDOWS_SYS_MMAN_H
#define TESTS_PORTS_WINDOWS_SYS_MMAN_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define PROT_NONE PAGE_NOACCESS
#define PROT_READ 0 /* it is always used with PROT_WRITE */
#define PROT_WRITE PAGE_READWRITE
#define MAP_FAILED NULL

#define mmap(address, size, access, flags, file, offset) \
    VirtualAlloc(address, size, MEM_RESERVE | MEM_COMMIT, access)

static inline int mprotect(void *address, size_t size, DWORD access)
{
    return VirtualProtect(address, size, access, &access) ? 0 : -1;
}

static inline int munmap(void *address, size_t size)
{
    (void)size;
    return VirtualFree(address, 0, MEM_RELEASE) ? 0 : -1;
}

#endif
