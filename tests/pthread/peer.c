/* Usage: peer init|play. The other process of processes.c, which always runs on plain glibc. */
#include "tests/pthread/peer.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct shared_memory *memory = map_shared_memory(STDIN_FILENO);

    CHECK(argc == 2 && is_in_library(dlsym(RTLD_DEFAULT, "pthread_mutex_lock"), "libc.so"));
    if (strcmp(argv[1], "init") == 0)
        init_shared_memory(memory);
    else
        take_turns(memory, 1);
    return 0;
}
