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

struct hold_times {
    struct metrics sum;
    uint64_t longest;
    bool is_partial; /* some were timed only from when a thread began to wait for them */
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
    /* The rest describe the new profile only. */
    struct hold_times holds;
    bool sampled;
    uint64_t longest;
    uint64_t histogram[HISTOGRAM_BUCKETS];
};

/*
 * The waits for one lock that one stack took part in, as the waiter, as the holder, or as the place
 * where a holder spent the time. For each role, a lock's attributions add up to its waiting time:
 * waits whose holder was not seen go to a placeholder stack. Only contention has causes, and those
 * have no counts.
 */
struct attribution {
    struct attribution_key {
        uint32_t call; /* the stack's innermost */
        uint32_t lock;
        uint64_t role; /* ROLE_WAITER, ROLE_HOLDER or ROLE_CAUSE */
    } key;
    struct metrics metrics[SIDE_COUNT];
};

/* What the new profile knows of one stack's holds, of all its locks together. */
struct holder_facts {
    struct holder_facts_key {
        uint64_t call;
    } key;
    struct hold_times holds;
    uint64_t idle_waiting; /* the part of its blame that left a processor idle */
    uint64_t samples;      /* on which its causes rest */
    struct gain gain;
    uint32_t first_cause, cause_count; /* its rows in the report's `causes` */
};

/* As struct hold_cause. A holder's causes are adjacent, the greatest first, and add up to it. */
struct named_cause {
    uint32_t holder, call; /* calls */
    uint32_t via;          /* a named lock, or NO_ROW */
    enum activity activity;
    uint64_t time;
};

/* A stack at which threads were blocked, and may or may not have been waiting for a lock. */
struct unexplained_wait {
    struct unexplained_wait_key {
        uint64_t call;
    } key;
    uint64_t time;
};

/* As struct span, whose `thread` it keeps. */
struct named_span {
    uint64_t begin, duration, blame, contended;
    uint32_t thread, lock, call;
    uint32_t waker; /* for SPAN_WAIT, the span of the hold whose end ended it; or NO_ROW */
    enum span_type type;
};

enum view {
    BY_WAITER,
    BY_HOLDER,
    BY_LOCK,
    BY_CAUSE,
    VIEW_COUNT,
};

/* The view by lock shows each lock with its holders. */
static inline enum role role_in_view(enum view view)
{
    return view == BY_WAITER ? ROLE_WAITER : view == BY_CAUSE ? ROLE_CAUSE : ROLE_HOLDER;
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
    uint64_t idle_waiting; /* of a holder, if the ranking goes by that; otherwise 0 */
};

/*
 * Sorted by time, the greatest first, or for holders first by `idle_waiting`. In a diff, sorted by
 * the size of the change.
 */
struct ranking {
    struct ranked_entry *entries;
    size_t count;
};

struct report_options {
    enum view by;
    bool idle;        /* show idle waits, and not contention */
    bool by_function; /* merge the calls from different lines of a function. Always so in a diff. */
    bool wants_spans;
    size_t top;   /* for text: the number of entries to print */
    size_t depth; /* for text: the number of frames to print of each stack */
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
    struct table holders; /* of struct holder_facts */
    struct named_cause *causes;
    size_t cause_count;
    struct unexplained_wait *unexplained; /* the greatest first */
    size_t unexplained_count;
    uint64_t unexplained_time;
    struct named_span *spans; /* by their beginning. There are none unless the options want them */
    size_t span_count;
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

/* NULL if the call is no holder of a contended lock, or the profile is of version 1. */
const struct holder_facts *report_holder_facts(const struct report *report, uint64_t call);

/* Whether holders are ranked by the waiting that left processors idle. */
static inline bool report_has_idle_waiting(const struct report *report)
{
    return !report->old_profile && report->profile->processors &&
           !(report->profile->flags & PROFILE_UNSAMPLED);
}

/* Whether the range is narrow enough for its middle to stand as the estimate. */
bool report_gain_is_known(const struct report *report, struct gain gain);

/* Whether there is enough unexplained blocking to mention. */
bool report_has_unexplained(const struct report *report);

/* Whether that enum side may have had such waits that were not recorded. */
bool report_may_hide_waits(const struct report *report, bool idle, int side);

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
