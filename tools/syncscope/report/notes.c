#include "report/notes.h"

#include "base/text.h"
#include "model/alloc.h"
#include "report/units.h"

enum {
    FEW_SAMPLES = 100 /* with fewer, a share can be over 10 points out */
};

/* A note that is there already is not added again. */
#define NOTE(report, ...)          \
    (void)row_of(&(report)->notes, \
                 &(struct report_note_key){string_of_format((report)->profile, __VA_ARGS__)})

void note_missing_modules(struct report *report, const struct profile *profile)
{
    const bool is_old = profile == report->old_profile;

    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const struct module *module = profile_module(profile, i);
        const char *path = profile_string(profile, module->key.path);

        /* The vDSO never has a file, and the old program of a diff is expected to be rebuilt. */
        if (module->state == MODULE_FOUND || starts_with(path, "linux-") ||
            (is_old && module->has_stored_labels))
            continue;
        NOTE(report, "%s %s since %s was recorded, so %s.", path,
             module->state == MODULE_REBUILT ? "has been rebuilt" : "has gone or become unreadable",
             is_old ? "the older profile" : "this",
             module->has_stored_labels ? "its names are those that the profile kept"
                                       : "its addresses are left as offsets");
    }
}

static void note_losses(struct report *report, const struct profile *profile)
{
    const char *where = profile == report->old_profile ? " in the older profile" : "";

    for (uint32_t i = 0; i < profile->missed_programs.count; i++)
        NOTE(report,
             "NOT RECORDED%s: %s did not load the agent. It is static, setuid or built with "
             "TSan, or was started without syncscope's environment or out of its reach.",
             where, profile_string(profile, profile_missed_program(profile, i)->key.path));
    if (profile->dropped)
        NOTE(report,
             "Dropped%s: %s, for want of memory (see --memory-limit), or in or after a signal "
             "handler.",
             where, format_amount(profile->dropped, "wait", "waits").text);
    if (profile->flags & PROFILE_CUT_SHORT)
        NOTE(report,
             "Cut short%s: a process was killed, or ended without exit or _exit. Under a second of "
             "its waits is missing, or all of them if it had one thread.",
             where);
    if (profile_missed_the_run(profile))
        NOTE(report, "NOT RECORDED%s: the delay of %s had not passed.", where,
             format_time(profile->delay).text);
    else if (profile->delay)
        NOTE(report, "The first %s of the run were left out%s.", format_time(profile->delay).text,
             where);
}

/* The timeline also lacks the short events that the agent's rate limit left out. */
static void note_timeline(struct report *report)
{
    const struct timeline *timeline = &report->profile->timeline;
    struct metrics all = report->sums[false][SIDE_NEW], kept = {0};

    metrics_add(&all, report->sums[true][SIDE_NEW]);
    for (size_t i = 0; i < timeline->count; i++) {
        if (timeline->spans[i].type != SPAN_HOLD)
            metrics_add(&kept, (struct metrics){1, timeline->spans[i].duration});
    }
    if (kept.count < all.count)
        NOTE(report, "The timeline lacks %s of %s, with %s of the waiting time.",
             format_count(all.count - kept.count).text,
             format_amount(all.count, "wait", "waits").text,
             format_share(all.total > kept.total ? all.total - kept.total : 0, all.total).text);
    if (timeline->floor)
        NOTE(report, "The timeline was full, so it dropped waits and holds of under %s.",
             format_time(timeline->floor).text);
}

static void note_sampling(struct report *report)
{
    const struct profile *profile = report->profile;
    bool lacks_stacks = false;
    uint64_t samples = 0;

    for (uint32_t i = 0; i < profile->hold_sites.count; i++)
        samples += profile_hold_site(profile, i)->samples;
    for (uint32_t i = 0; i < profile->causes.count; i++)
        lacks_stacks |= profile_hold_cause(profile, i)->key.activity == ACTIVITY_RUNNING_UNSEEN;
    if (profile->flags & PROFILE_UNSAMPLED)
        NOTE(report,
             "Some threads could not be sampled, so what holders did, and blocking that the agent "
             "cannot see, are missing. Either over 256 processes had threads at once, or "
             "access was denied, as `syncscope inspect PID` would explain.");
    if (lacks_stacks && (profile->flags & PROFILE_NO_RUNNING_STACKS))
        NOTE(report, "The kernel refused perf events, so holders that were running have no stacks. "
                     "`sysctl kernel.perf_event_paranoid=2` allows them.");
    if (report->options.by == BY_CAUSE && profile->causes.count && samples < FEW_SAMPLES)
        NOTE(report, "These shares rest on only %s. A longer run gives more.",
             format_amount(samples, "sample", "samples").text);
}

void note_missing_data(struct report *report)
{
    const struct profile *profile = report->profile;
    uint64_t sampled = 0;
    uint64_t pools = 0;

    note_losses(report, profile);
    if (report->old_profile)
        note_losses(report, report->old_profile);
    note_sampling(report);
    if (profile->flags & PROFILE_HAS_TIMELINE)
        note_timeline(report);
    if (profile->flags & PROFILE_RUNNING)
        NOTE(report, "The program was still running when this was written.");
    if (profile->unfinished)
        NOTE(report, "Not over when the profile ended, and counted so far: %s, idle or contended.",
             format_amount(profile->unfinished, "wait", "waits").text);
    if (report->incomplete)
        NOTE(report, "Under [incomplete stack], since the stack did not unwind fully: %s.",
             format_amount(report->incomplete, "wait", "waits").text);
    for (uint32_t i = 0; i < profile->locks.count; i++) {
        const struct lock *lock = profile_lock(profile, i);

        sampled += (lock->flags & LOCK_SAMPLED) != 0;
        pools += lock->key.pool != NO_ROW && lock->key.kind != KIND_JOIN;
    }
    if (sampled)
        NOTE(report,
             "Holders were sampled on %s, too hot to follow in full, and weighted to add up. "
             "Every wait was still counted and timed.",
             format_amount(sampled, "lock", "locks").text);
    if (pools)
        NOTE(report, "There were too many locks to tell apart. Those named 'other' are sums.");
}
