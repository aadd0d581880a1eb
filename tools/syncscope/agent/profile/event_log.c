#include "agent/profile/event_log.h"

#include "base/arena.h"

enum {
    /* An event costs the agent and the command about 0.5 us together. */
    SHORT_EVENT_INTERVAL = 250000,
    BURST = 400,
    CHUNK_EVENTS = 19, /* which fill 2 KiB */
    MEMORY_SHARE = 32, /* the logs of a process take at most one part in this many of its limit */
};

struct log_chunk {
    struct log_chunk *next;
    size_t count;
    struct logged_event events[CHUNK_EVENTS];
};

static _Atomic size_t chunk_count;
static size_t chunk_limit = SIZE_MAX;

void event_logs_limit(size_t memory_limit)
{
    chunk_limit = memory_limit / MEMORY_SHARE / sizeof(struct log_chunk);
}

static bool is_admitted(struct event_log *log, const struct trace_event *event)
{
    if (event->type > TRACE_RELEASE || event->kind == KIND_JOIN || event->blame >= LONG_EVENT ||
        event->end.now - event->begin.now >= LONG_EVENT)
        return true;

    const int64_t elapsed = event->end.now - log->last_short;
    log->debt = log->debt > elapsed ? log->debt - elapsed : 0;
    log->last_short = event->end.now;
    if (log->debt > BURST * SHORT_EVENT_INTERVAL)
        return false;
    log->debt += SHORT_EVENT_INTERVAL;
    return true;
}

static bool add_chunk(struct event_log *log)
{
    struct log_chunk *chunk = atomic_load_explicit(&chunk_count, memory_order_relaxed) < chunk_limit
                                  ? arena_allocate(sizeof *chunk)
                                  : NULL;

    if (!chunk)
        return false;
    atomic_fetch_add_explicit(&chunk_count, 1, memory_order_relaxed);
    *(log->last ? &log->last->next : &log->first) = chunk;
    log->last = chunk;
    return true;
}

void event_log_add(struct event_log *log, const struct logged_event *event)
{
    if (!is_admitted(log, &event->event))
        return;
    if ((log->last && log->last->count < CHUNK_EVENTS) || add_chunk(log))
        log->last->events[log->last->count++] = *event;
    else
        log->has_gap = true;
}

static void free_chunk(struct log_chunk *chunk)
{
    arena_free(chunk, sizeof *chunk);
    atomic_fetch_sub_explicit(&chunk_count, 1, memory_order_relaxed);
}

/* A short-lived thread has only a few events, which need no chunk of their own. */
void event_log_move(struct event_log *into, struct event_log *from)
{
    if (from->first && from->first == from->last && into->last &&
        into->last->count + from->first->count <= CHUNK_EVENTS) {
        for (size_t i = 0; i < from->first->count; i++)
            into->last->events[into->last->count++] = from->first->events[i];
        free_chunk(from->first);
    } else if (from->first) {
        *(into->last ? &into->last->next : &into->first) = from->first;
        into->last = from->last;
    }
    into->has_gap |= from->has_gap;
    from->first = from->last = NULL;
    from->has_gap = false;
}

bool event_log_drain(struct event_log *log,
                     void (*visit)(void *context, const struct logged_event *event), void *context)
{
    const bool is_whole = !log->has_gap;

    for (struct log_chunk *chunk = log->first, *next; chunk; chunk = next) {
        for (size_t i = 0; i < chunk->count; i++)
            visit(context, &chunk->events[i]);
        next = chunk->next;
        free_chunk(chunk);
    }
    *log = (struct event_log){0};
    return is_whole;
}

void event_logs_after_fork(void)
{
    atomic_store_explicit(&chunk_count, 0, memory_order_relaxed);
}
