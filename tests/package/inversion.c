/* Takes two locks in both orders. It cannot hang, but TSan should say that it could. */
#include <sync/microlock.h>

static void take_both(sync_microlock_t *first, sync_microlock_t *second)
{
    SYNC_MICROLOCK_GUARD(first);
    SYNC_MICROLOCK_GUARD(second);
}

int main(void)
{
    static sync_microlock_t a, b;

    take_both(&a, &b);
    take_both(&b, &a);
    return 0;
}
