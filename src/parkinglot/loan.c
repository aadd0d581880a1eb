#include "parkinglot/loan.h"

#include "parkinglot/bucket.h"
#include "parkinglot/callout.h"
#include "parkinglot/keys.h"
#include "parkinglot/park.h"

bool sync_loan_give_back(struct sync_block *block)
{
    struct sync_callout unseen;

    sync_callout_begin(&unseen, SYNC_IN_OBSERVER);
    const bool lost = block->ops->give_back(block);
    sync_callout_end(&unseen);
    return lost;
}

void sync_loan_begin(struct sync_waiter *loan, struct sync_block *block)
{
    const volatile void *address = block->key.address;
    struct sync_bucket *bucket = sync_bucket_of(address);
    sigset_t mask;

    sync_waiter_init(loan, sync_park_key(address, SYNC_KIND_LOAN),
                     sync_platform_now() + block->grace);
    loan->token = (uintptr_t)block;

    sync_bucket_lock(bucket, &mask);
    (void)sync_queue_append(loan);
    for (struct sync_waiter *first = bucket->chain; first; first = first->next_queue) {
        if (sync_waiter_key(first).address == address)
            sync_queue_appoint_deputy(first);
    }
    sync_bucket_unlock(bucket, &mask);
}

enum sync_loan_end sync_loan_end(struct sync_waiter *loan)
{
    return sync_park_leave(loan) ? (enum sync_loan_end)loan->token : SYNC_LOAN_KEPT;
}

void sync_loan_abandon(void *loan)
{
    if (sync_loan_end(loan) == SYNC_LOAN_KEPT)
        (void)sync_loan_give_back((struct sync_block *)((struct sync_waiter *)loan)->token);
}

/* With the bucket locked. */
static struct sync_waiter *first_due(const void *address)
{
    struct sync_waiter *first = sync_queue_first(sync_park_key(address, SYNC_KIND_LOAN));
    struct sync_waiter *earliest = first;

    for (struct sync_waiter *loan = first; loan; loan = sync_queue_next(first, loan)) {
        if (loan->deadline < earliest->deadline)
            earliest = loan;
    }
    return earliest;
}

/* Signals stay blocked from the removal until the give-back, which nobody else would then make. */
int64_t sync_loan_recall(const void *address)
{
    struct sync_bucket *bucket = sync_bucket_of(address);
    sigset_t mask;

    sync_platform_block_signals(&mask);
    for (;;) {
        sync_bucket_acquire(bucket);
        struct sync_waiter *loan = first_due(address);
        const int64_t due = loan ? loan->deadline : SYNC_NEVER;
        const bool overdue = loan && sync_has_passed(due);
        if (overdue)
            (void)sync_queue_remove(loan);
        sync_bucket_release(bucket);
        if (!overdue) {
            sync_platform_restore_signals(&mask);
            return due;
        }

        /* The borrower stays for our signal, which keeps its stack and the object alive. */
        loan->token = sync_loan_give_back((struct sync_block *)loan->token) ? SYNC_LOAN_LOST
                                                                            : SYNC_LOAN_SHARED;
        (void)sync_waiter_kick(sync_waiter_signal(loan, SYNC_WAITER_WOKEN));
    }
}
