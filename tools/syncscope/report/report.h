/*
 * A profile with names, ready for any of the formats. In a diff it holds two profiles, matched by
 * those names. A string here is the number of one in `profile`.
 */
#ifndef SYNCSCOPE_REPORT_REPORT_H
#define SYNCSCOPE_REPORT_REPORT_H

#include <stdio.h>

#include "host/symbols.h"

enum era {
    NOW,
    BEFORE, /* all zero unless it is a diff */
    ERA_COUNT,
};

struct place {
    struct place_key {
        uint32_t function, file, line; /* a file and a line of 0 are not known */
        uint32_t inlined;              /* into its caller */
    } key;
    bool is_runtime;  /* a language's library, through which the program locks */
    bool is_logical;  /* from sync/frames.h, and so in no module */
    uint32_t module;  /* a string */
    uint64_t address; /* of one call that is here */
};

struct call {
    struct call_key {
        uint32_t caller; /* NO_ROW for the outermost */
        uint32_t place;
    } key;
};

struct named_lock {
    struct named_lock_key {
        uint32_t name, process; /* strings; the second is empty if there is only one */
        uint32_t kind, idle;
    } key;
    bool sampled;
    struct metrics metrics[ERA_COUNT];
    uint64_t longest;
    uint64_t histogram[HISTOGRAM_BUCKETS];
};

/* Each role's charges on a lock add up to its waits: what no holder was seen for has a stack too.
 */
struct charge {
    struct charge_key {
        uint32_t call, lock; /* the innermost call */
        uint64_t role;
    } key;
    struct metrics metrics[ERA_COUNT];
};

enum view {
    BY_WAITER = ROLE_WAITER,
    BY_HOLDER = ROLE_HOLDER,
    BY_LOCK,
};

struct report_options {
    enum view by;
    bool idle;        /* show idle waits, and not contention */
    bool by_function; /* calls from different lines of a function are one. Always so in a diff. */
    size_t top;       /* for text: so many entries, with so many frames each */
    size_t depth;
};

struct note {
    struct note_key {
        uint64_t text;
    } key;
};

struct report {
    struct report_options options;
    struct profile *profile;
    const struct profile *older; /* or NULL */
    struct table places, calls, locks, charges, notes;
    struct metrics sums[2][ERA_COUNT]; /* of contention, and of idle waits */
    uint64_t incomplete;               /* waits whose stack did not unwind fully */
};

/* A profile that has been through symbolize(), and what that returned. */
struct named_profile {
    struct profile *profile;
    struct module_finding *findings;
};

/* The profiles must outlast the report. The older is NULL unless it is a diff. */
void report_build(struct report *report, const struct named_profile profiles[ERA_COUNT],
                  struct report_options options);
void report_free(struct report *report);

static inline const char *report_string(const struct report *report, uint64_t string)
{
    return profile_string(report->profile, string);
}

static inline const struct call_key *report_call(const struct report *report, uint32_t call)
{
    return table_row(&report->calls, call);
}

static inline const struct place *report_place(const struct report *report, uint32_t call)
{
    return table_row(&report->places, report_call(report, call)->place);
}

static inline const struct named_lock *report_lock(const struct report *report, uint32_t lock)
{
    return table_row(&report->locks, lock);
}

/* The innermost call, from `call` outwards, that is not in the language's own headers. */
uint32_t report_own_call(const struct report *report, uint32_t call);

/* A stack or a lock, with all its charges summed. */
struct entry {
    struct entry_key {
        uint64_t row; /* a call, or by lock a lock */
    } key;
    struct metrics metrics[ERA_COUNT];
    uint32_t partner; /* the stack's most charged lock; the lock's most charged holder, or NO_ROW */
    uint32_t partner_count;
    uint64_t partner_time;
};

struct ranking {
    struct entry *entries; /* to be freed. Greatest time first, or in a diff greatest change. */
    size_t count;
};

struct ranking report_rank(const struct report *report, enum view by, bool idle);

typedef void report_writer_t(const struct report *report, FILE *out);

report_writer_t write_text, write_json, write_folded, write_pprof, write_html;

#endif
