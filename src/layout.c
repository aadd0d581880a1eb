/* The description that sync/impl/layout.h defines. init.c has the note that points to it. */
#include <sync/impl/bias.h>
#include <sync/impl/layout.h>
#include <sync/observer.h>

#include "parkinglot/waiter.h"
#include "platform/linkage.h"
#include "wait/keys.h"
#include "wait/task.h"

_Static_assert(offsetof(struct sync_wakeup, state) == 0, "a leader points at its futex word");
_Static_assert(offsetof(struct sync_waiter, node) == 0, "a queue's links point at waiters");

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
    .has_had_parker = &sync_has_had_parker,
    .buckets = sync_buckets,
    .bucket_count = SYNC_SLOT_COUNT,
    .bucket_size = sizeof(struct sync_bucket),
    .bucket_chain = offsetof(struct sync_bucket, chain),
    .bucket_inbox = offsetof(struct sync_bucket, inbox),
    .cell_count = SYNC_INBOX_SIZE,
    .cell_size = sizeof(struct sync_cell),
    .cell_waiter = offsetof(struct sync_cell, waiter),
    .node_next_queue = offsetof(struct sync_node, next_queue),
    .node_next = offsetof(struct sync_node, next),
    .record_flag = SYNC_KIND_RECORD,
    .task_is_parked = SYNC_WAKEUP_SLEEPING | SYNC_WAKEUP_PARKED,
    .wakeup_parked = offsetof(struct sync_wakeup, parked),
    .parked_task = offsetof(struct sync_parked_task, parking.task),
    .parked_frame = offsetof(struct sync_parked_task, frame),
};
