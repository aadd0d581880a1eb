#include "report/notes.h"

#include <string.h>

#include "report/rows.h"
#include "report/words.h"

#define NOTE(report, ...)          \
    (void)row_of(&(report)->notes, \
                 &(struct note_key){string_of_format((report)->profile, __VA_ARGS__)})

void note_modules(struct report *report, const struct profile *profile,
                  const struct module_finding *findings)
{
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const char *path = profile_string(profile, profile_module(profile, i)->key.path);

        /* That the older program has been rebuilt is the point of a diff. */
        if (findings[i].state == MODULE_FOUND || strncmp(path, "linux-", 6) == 0 ||
            (profile == report->older && findings[i].had_labels))
            continue;
        NOTE(report, "%s %s since %s was recorded, so %s.", path,
             findings[i].state == MODULE_REBUILT ? "has been rebuilt"
                                                 : "has gone or become unreadable",
             profile == report->older ? "the older profile" : "this",
             findings[i].had_labels ? "its names are those that the profile kept"
                                    : "its addresses are left as offsets");
    }
}

static void note_losses(struct report *report, const struct profile *profile)
{
    const char *where = profile == report->older ? " in the older profile" : "";

    for (uint32_t i = 0; i < profile->missed_programs.count; i++)
        NOTE(report,
             "NOT RECORDED%s: %s did not load the agent. It is static, setuid or built with "
             "TSan, or was started without syncscope's environment or out of its reach.",
             where, profile_string(profile, profile_missed_program(profile, i)->key.path));
    if (profile->dropped)
        NOTE(report,
             "Dropped%s: %s, for want of memory (see --memory-limit), or in or after a signal "
             "handler.",
             where, say_amount(profile->dropped, "wait", "waits").text);
    if (profile->flags & PROFILE_CUT_SHORT)
        NOTE(report,
             "Cut short%s: a process was killed, or ended without exit or _exit. Under a second of "
             "its waits is missing, or all of them if it had one thread.",
             where);
}

void note_gaps(struct report *report)
{
    const struct profile *profile = report->profile;
    uint64_t sampled = 0;
    uint64_t pools = 0;

    note_losses(report, profile);
    if (report->older)
        note_losses(report, report->older);
    if (profile->flags & PROFILE_RUNNING)
        NOTE(report, "The program was still running when this was written.");
    if (profile->unfinished)
        NOTE(report, "Not over when the profile ended, and counted so far: %s, idle or contended.",
             say_amount(profile->unfinished, "wait", "waits").text);
    if (report->incomplete)
        NOTE(report, "Under [incomplete stack], since the stack did not unwind fully: %s.",
             say_amount(report->incomplete, "wait", "waits").text);
    for (uint32_t i = 0; i < profile->locks.count; i++) {
        const struct lock *lock = profile_lock(profile, i);

        sampled += (lock->flags & LOCK_SAMPLED) != 0;
        pools += lock->key.pool != NO_ROW && lock->key.kind != KIND_JOIN;
    }
    if (sampled)
        NOTE(report,
             "Holders were sampled on %s, too hot to follow in full, and weighted to add up. "
             "Every wait was still counted and timed.",
             say_amount(sampled, "lock", "locks").text);
    if (pools)
        NOTE(report, "There were too many locks to tell apart. Those named 'other' are sums.");
}
