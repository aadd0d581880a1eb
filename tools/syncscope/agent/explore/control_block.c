#include "agent/explore/control_block.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct control_block *control_block;

bool control_block_map(uint64_t location)
{
    char path[64];

    (void)snprintf(path, sizeof path, "/proc/%u/fd/%u", (uint32_t)(location >> 32),
                   (uint32_t)location);

    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return false;
    control_block = mmap(NULL, sizeof *control_block, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return control_block != MAP_FAILED;
}
