/* The description that sync/impl/layout.h defines. init.c has the note that points to it. */
#include <sync/impl/bias.h>
#include <sync/impl/layout.h>
#include <sync/observer.h>

#include "parkinglot/waiter.h"
#include "platform/linkage.h"
#include "wait/keys.h"

_Static_assert(offsetof(struct sync_wakeup, state) == 0, "a leader points at its futex word");

__attribute__((used)) SYNC_HIDDEN const struct sync_impl_layout sync_layout = {
    .biases = sync_impl_biases,
    .waiter_word = offsetof(struct sync_waiter, wakeup),
    .waiter_leader = offsetof(struct sync_waiter, leader),
    .waiter_thread = offsetof(struct sync_waiter, thread),
    .waiter_address = offsetof(struct sync_waiter, node.address),
    .waiter_kind = offsetof(struct sync_waiter, node.kind),
    .waiter_deadline = offsetof(struct sync_waiter, deadline),
    .waiter_ticket = offsetof(struct sync_waiter, ticket),
    .waiter_queued = offsetof(struct sync_waiter, node.queued),
    .waiter_cell = offsetof(struct sync_waiter, cell),
    .kind_mask = ~(SYNC_KIND_OFFER | SYNC_KIND_RELEASE | SYNC_KIND_ON_WORD),
    .on_word_flag = SYNC_KIND_ON_WORD,
    .name_get = sync_name_get,
};
