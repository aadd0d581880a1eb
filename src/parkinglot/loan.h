/*
 * What a thread got in its sleep, while it runs an after_wake hook that may block for any time.
 *
 * If it always kept a lock, a collector that holds it in the hook could never have that lock. If it
 * always gave it back, a thread that relocks in a loop would starve it. Only time tells those two
 * apart. So the thread first gives back, and if that makes it lose, it keeps the lock on loan.
 *
 * A loan is a record in the table with a due time. The first waiter of each queue at its address is
 * a deputy, which sleeps no longer than that, and then gives the thing back for the borrower.
 */
#ifndef SYNC_PARKINGLOT_LOAN_H
#define SYNC_PARKINGLOT_LOAN_H

#include "parkinglot/block.h"
#include "parkinglot/waiter.h"

/* Runs the wait's give_back, unseen by observers. Returns whether the wait must start again. */
bool sync_loan_give_back(struct sync_block *block);

/* Lends what `block` got for block->grace. `loan` is the record. */
void sync_loan_begin(struct sync_waiter *loan, struct sync_block *block);

enum sync_loan_end {
    SYNC_LOAN_KEPT = 1,
    SYNC_LOAN_SHARED, /* given back, but the wait is over */
    SYNC_LOAN_LOST,   /* given back, and the wait must start again */
};

enum sync_loan_end sync_loan_end(struct sync_waiter *loan);

/* Ends the loan of a thread that is exiting, and gives back what it still has. A cleanup handler.
 */
void sync_loan_abandon(void *loan);

/* By a deputy, with no bucket locked: recalls what is due. Returns when the next is. */
int64_t sync_loan_recall(const void *address);

#endif
