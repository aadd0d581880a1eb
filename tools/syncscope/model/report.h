/*
 * A profile that is ready to be printed in any format: its stacks and locks have names, its waiting
 * time is attributed to stacks, and those are ranked. For a diff it holds two profiles, matched by
 * name. analysis/aggregate.c and analysis/rank.c fill it in, and report/ formats it.
 *
 * Rows refer to each other by number. A "string" here is the number of a string in `profile`.
 */
#ifndef SYNCSCOPE_MODEL_REPORT_H
#define SYNCSCOPE_MODEL_REPORT_H

#include "model/profile.h"

/* Which of the two profiles of a diff a figure comes from. */
enum side {
    SIDE_NEW,
    SIDE_OLD, /* its figures are all zero unless the report is a diff */
    SIDE_COUNT,
};

/* A line of source code, or a whole function if the report is by function. */
struct location {
    struct location_key {
        uint32_t function, file; /* strings; the file is empty if it is not known */
        uint32_t line;           /* or 0 */
        uint32_t inlined;        /* the function was inlined into its caller */
    } key;
    bool is_runtime;  /* in a language's standard library, and so not the program's own code */
    bool is_logical;  /* from sync/frames.h, and so in no module */
    uint32_t module;  /* a string */
    uint64_t address; /* of one of the call instructions at this location */
};

/* A node of the call tree. It stands for the whole stack from the outermost call down to it. */
struct call {
    struct call_key {
        uint32_t caller; /* a call, or NO_ROW for the outermost */
        uint32_t location;
    } key;
};

/* The sum of the profile's locks that have the same name, process and kind. */
struct named_lock {
    struct named_lock_key {
        uint32_t name;    /* a string */
        uint32_t process; /* a string, which is empty in a diff or if there is only one process */
        uint32_t kind;    /* an enum kind */
        uint32_t idle;    /* its waits are for work or for an event, and are not contention */
    } key;
    struct metrics metrics[SIDE_COUNT];
    /* These three describe the new profile only. */
    bool sampled;
    uint64_t longest;
    uint64_t histogram[HISTOGRAM_BUCKETS];
};

/*
 * The waits for one lock that one stack took part in, as the waiter or as the holder. For each of
 * the two roles, a lock's attributions add up to its waits: those whose holder was not seen go to a
 * placeholder stack.
 */
struct attribution {
    struct attribution_key {
        uint32_t call; /* the stack's innermost */
        uint32_t lock;
        uint64_t role; /* ROLE_WAITER or ROLE_HOLDER */
    } key;
    struct metrics metrics[SIDE_COUNT];
};

enum view {
    BY_WAITER,
    BY_HOLDER,
    BY_LOCK,
    VIEW_COUNT,
};

/* The view by lock shows each lock with its holders. */
static inline enum role role_in_view(enum view view)
{
    return view == BY_WAITER ? ROLE_WAITER : ROLE_HOLDER;
}

/* A stack, or in the view by lock a lock, with the sum of its attributions. */
struct ranked_entry {
    struct ranked_entry_key {
        uint64_t row; /* a call, or a lock */
    } key;
    struct metrics metrics[SIDE_COUNT];
    /* The counterparts of a stack are its locks, and those of a lock are its holders' stacks. */
    uint32_t counterpart_count;
    uint32_t top_counterpart; /* the one with the most time; NO_ROW if there is none */
    uint64_t top_counterpart_time;
};

/* Sorted by time, the greatest first. In a diff, sorted by the size of the change. */
struct ranking {
    struct ranked_entry *entries;
    size_t count;
};

struct report_options {
    enum view by;
    bool idle;        /* show idle waits, and not contention */
    bool by_function; /* merge the calls from different lines of a function. Always so in a diff. */
    size_t top;       /* for text: the number of entries to print */
    size_t depth;     /* for text: the number of frames to print of each stack */
};

/* A sentence that the reader must see before trusting the figures. */
struct report_note {
    struct report_note_key {
        uint64_t text; /* a string */
    } key;
};

struct report {
    struct report_options options;
    struct profile *profile;           /* the report adds its own strings to this */
    const struct profile *old_profile; /* NULL unless it is a diff */
    struct table locations, calls, locks, attributions, notes;
    uint64_t incomplete; /* the number of waits whose stack did not unwind fully */
    /* The first index of these two is false for contention, and true for idle waits. */
    struct metrics sums[2][SIDE_COUNT];
    struct ranking rankings[2][VIEW_COUNT];
};

/* Makes an empty report. The profiles must outlast it. `old_profile` may be NULL. */
void report_init(struct report *report, struct profile *profile, const struct profile *old_profile,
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

static inline const struct location *report_location(const struct report *report, uint32_t call)
{
    return table_row(&report->locations, report_call(report, call)->location);
}

static inline const struct named_lock *report_lock(const struct report *report, uint32_t lock)
{
    return table_row(&report->locks, lock);
}

/* The text of a note, as a string. */
static inline uint64_t report_note(const struct report *report, uint32_t note)
{
    return ((const struct report_note *)table_row(&report->notes, note))->key.text;
}

/* The ranking that the options ask for. */
static inline struct ranking report_ranking(const struct report *report)
{
    return report->rankings[report->options.idle][report->options.by];
}

/* The innermost call, from `call` outwards, that is the program's own code. If none is, `call`. */
uint32_t report_program_call(const struct report *report, uint32_t call);

#endif
