#include "report/notes.h"

#include "base/text.h"
#include "model/alloc.h"
#include "report/units.h"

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
}

void note_missing_data(struct report *report)
{
    const struct profile *profile = report->profile;
    uint64_t sampled = 0;
    uint64_t pools = 0;

    note_losses(report, profile);
    if (report->old_profile)
        note_losses(report, report->old_profile);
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
