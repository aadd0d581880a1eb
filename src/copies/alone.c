/* In place of election.c: a copy that finds no others, and that no other finds. */
#include "copies/copies.h"

#include <stddef.h>

const struct sync_entry_points *sync_copy_find_primary(void)
{
    return NULL;
}

bool sync_copy_load(void)
{
    return true;
}

void sync_copy_unload(void)
{
}
