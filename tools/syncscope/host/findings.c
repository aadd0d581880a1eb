#include "host/findings.h"

#include <string.h>

#include "host/signature.h"
#include "report/finding_json.h"
#include "report/finding_text.h"
#include "report/json.h"
#include "support/system.h"

/* A little more than the agent needs to find a hang. */
#define PRINT_DELAY (600 * MILLISECOND)

/* All the reports that have one signature, from any process. */
struct finding_entry {
    struct finding_entry_key {
        uint64_t signature;
        /* So that suppressing one caller does not hide the same bug under another caller. */
        uint64_t was_first_suppressed;
    } key;
    struct finding *finding; /* the first of the most severe reports */
    int64_t due;             /* when to print it; 0 once that is done */
    bool is_suppressed;
    bool is_superseded; /* another finding says all that this one would */
    bool was_printed;   /* as a finding, and not only as a note */
};

/* An agent refers to a finding that it has already sent by the key in its header. */
struct alias {
    struct alias_key {
        uint64_t sender, key;
    } key;
    uint32_t entry;
};

static struct finding_entry *entry_at(const struct findings *findings, uint32_t row)
{
    return table_row(&findings->entries, row);
}

static struct alias *alias_at(const struct findings *findings, uint32_t row)
{
    return table_row(&findings->aliases, row);
}

void findings_init(struct findings *findings)
{
    *findings = (struct findings){.out = stderr,
                                  .entries = TABLE_OF(struct finding_entry),
                                  .aliases = TABLE_OF(struct alias)};
}

void findings_free(struct findings *findings)
{
    for (uint32_t row = 0; row < findings->entries.count; row++)
        finding_free(entry_at(findings, row)->finding);
    table_clear(&findings->entries);
    table_clear(&findings->aliases);
    region_free(&findings->memory);
    suppressions_free(&findings->suppressions);
}

static bool is_shown(const struct finding_entry *entry)
{
    return !entry->is_suppressed && !entry->is_superseded;
}

static bool counts_as_finding(const struct finding_entry *entry)
{
    return is_shown(entry) && !finding_is_note(entry->finding);
}

/* `more` comes from the agent and is not trusted. The count must still fit a JSON integer. */
static void add_occurrences(struct finding_entry *entry, uint64_t more)
{
    entry->finding->count = (entry->finding->count + more) & INT64_MAX;
}

/* A lock-order finding has only the innermost frames of each stack, so this compares that many. */
static bool is_at_call_site(const struct finding_stack *stack, const struct finding_stack *site)
{
    const struct finding_stack inner = {.frames = stack->frames, .depth = site->depth};

    return site->depth > 0 && stack->depth >= site->depth && same_stack(&inner, site);
}

/* Whether a thread of the deadlock waits for the lock that `take` took, or at the same place. */
static bool is_blocked_at(const struct finding *deadlock, const struct thread_event *take)
{
    struct event_iterator events = {.finding = deadlock};

    for (const struct thread_event *event; (event = next_thread_event(&events));) {
        if (event->kind == EVENT_WAITS && (same_object(event->object, take->object) ||
                                           is_at_call_site(&event->stack, &take->stack)))
            return true;
    }
    return false;
}

static bool predicted(const struct finding *lock_order, const struct finding *deadlock)
{
    struct event_iterator events = {.finding = lock_order};

    for (const struct thread_event *event; (event = next_thread_event(&events));) {
        if (event->kind == EVENT_TAKES && !is_blocked_at(deadlock, event))
            return false;
    }
    return true;
}

/* Whether a thread of the hang is blocked in the destroy call that `destroy_held` reported. */
static bool is_blocked_destroying(const struct finding *destroy_held, const struct finding *hang)
{
    const struct finding_object *object = NULL;
    struct event_iterator events = {.finding = destroy_held};

    for (const struct thread_event *event; (event = next_thread_event(&events));) {
        if (event->kind == EVENT_DESTROYS)
            object = event->object;
    }
    events = (struct event_iterator){.finding = hang};
    for (const struct thread_event *event; (event = next_thread_event(&events));) {
        if (event->kind == EVENT_WAITS_TO_DESTROY && same_object(object, event->object))
            return true;
    }
    return false;
}

/* Hides the earlier findings that only warned of this hang. */
static void supersede_warnings(const struct findings *findings, const struct finding *hang)
{
    for (uint32_t row = 0; row < findings->entries.count; row++) {
        struct finding_entry *entry = entry_at(findings, row);
        const struct finding *earlier = entry->finding;

        if (earlier->kind == FINDING_LOCK_ORDER && hang->kind == FINDING_DEADLOCK)
            entry->is_superseded |= predicted(earlier, hang);
        if (earlier->kind == FINDING_DESTROY_HELD && earlier->cause == CAUSE_WAITERS)
            entry->is_superseded |= is_blocked_destroying(earlier, hang);
    }
}

static bool has_suppressed_lock_order(const struct findings *findings)
{
    for (uint32_t row = 0; row < findings->entries.count; row++) {
        const struct finding_entry *entry = entry_at(findings, row);

        if (entry->is_suppressed && entry->finding->kind == FINDING_LOCK_ORDER)
            return true;
    }
    return false;
}

/* Whether to print it at once, because no later finding is expected to supersede it. */
static bool is_urgent(const struct finding *finding)
{
    return finding->blocks || finding->kind >= FINDING_TIMEOUT ||
           finding->note_cause == CAUSE_INFERRED || finding->cause == CAUSE_ABORTS ||
           finding->note_cause == CAUSE_TIMER;
}

/* For an entry whose finding is new, or has become more severe. */
static void queue_for_printing(struct findings *findings, struct finding_entry *entry)
{
    const struct finding *finding = entry->finding;

    /* That a call site may close more cycles matters only if its first cycle is not shown. */
    if (finding->kind == NOTE_LIMIT && finding->cause == CAUSE_SHORT_SEARCH)
        entry->is_superseded = !has_suppressed_lock_order(findings);
    entry->due = now_ns() + (is_urgent(finding) ? 0 : PRINT_DELAY);
    if ((finding->blocks || finding->kind == FINDING_DEADLOCK) && counts_as_finding(entry))
        supersede_warnings(findings, finding);
}

/* The entry that the sender's key stands for. A new one has no finding yet. */
static struct finding_entry *entry_for(struct findings *findings, struct alias_key name,
                                       const struct finding *finding, bool suppressed)
{
    uint32_t row = table_find(&findings->aliases, &name);

    if (row == NO_ROW) {
        const struct finding_entry_key key = {signature_of(finding), suppressed};

        row = row_of(&findings->aliases, &name);
        alias_at(findings, row)->entry = row_of(&findings->entries, &key);
    }
    return entry_at(findings, alias_at(findings, row)->entry);
}

static bool is_more_severe(const struct finding *one, const struct finding *other)
{
    return finding_severity(one->note_cause, one->blocks) >
           finding_severity(other->note_cause, other->blocks);
}

/* Takes ownership of `finding`. */
static void add(struct findings *findings, pid_t sender, uint64_t key, struct finding *finding)
{
    const bool blocks = finding->blocks;
    const bool suppressed = is_suppressed(&findings->suppressions, finding);
    struct finding_entry *entry =
        entry_for(findings, (struct alias_key){(uint64_t)sender, key}, finding, suppressed);

    if (entry->finding && !is_more_severe(finding, entry->finding)) {
        add_occurrences(entry, 1);
        finding_free(finding);
    } else {
        if (entry->finding)
            finding->count = entry->finding->count;
        finding_free(entry->finding);
        entry->finding = finding;
        entry->is_suppressed = suppressed;
        if (findings->extend_stall && finding->kind == NOTE_STALL &&
            finding->cause == CAUSE_USUAL && finding->thread_count > 0 && !suppressed)
            findings->extend_stall(finding, sender, findings->options.debug_folder);
        queue_for_printing(findings, entry);
    }
    if (blocks && !entry->is_suppressed)
        findings->blocked = sender;
    findings->changed = true;
}

void findings_add_as(struct findings *findings, const struct message *message,
                     const struct finding_header *header)
{
    add(findings, message->sender, header->key,
        finding_decode_as(message, header, &findings->options));
}

void findings_add(struct findings *findings, const struct message *message)
{
    struct finding_header header;

    if (finding_read_header(message, &header))
        findings_add_as(findings, message, &header);
    else
        findings_add_note(findings, NOTE_LIMIT, CAUSE_LOST);
}

void findings_adopt(struct findings *findings, struct finding *finding)
{
    add(findings, finding->process.id,
        signature_of(finding) + is_suppressed(&findings->suppressions, finding), finding);
}

const struct finding *findings_next_shown(const struct findings *findings, uint32_t *row)
{
    while (*row < findings->entries.count) {
        const struct finding_entry *entry = entry_at(findings, (*row)++);

        if (is_shown(entry))
            return entry->finding;
    }
    return NULL;
}

void findings_add_note(struct findings *findings, enum finding_kind kind, enum cause cause)
{
    add(findings, 0, (uint64_t)kind << 32 | cause, finding_new(kind, cause));
}

/* The sender has started a second thread, so what was harmless with one thread now counts. */
static void promote_single_thread_notes(struct findings *findings, pid_t sender)
{
    for (uint32_t row = 0; row < findings->aliases.count; row++) {
        const struct alias *alias = alias_at(findings, row);
        struct finding_entry *entry = entry_at(findings, alias->entry);

        if (alias->key.sender == (uint64_t)sender &&
            entry->finding->note_cause == CAUSE_ONE_THREAD) {
            entry->finding->note_cause = CAUSE_USUAL;
            queue_for_printing(findings, entry);
        }
    }
}

static void add_repeats(struct findings *findings, const struct message *message)
{
    struct repeats repeats;

    for (size_t at = 0; at + sizeof repeats <= message->header.sizes[0]; at += sizeof repeats) {
        memcpy(&repeats, message->parts + at, sizeof repeats);

        const struct alias_key name = {(uint64_t)message->sender, repeats.key};
        const uint32_t row = table_find(&findings->aliases, &name);
        if (row != NO_ROW)
            add_occurrences(entry_at(findings, alias_at(findings, row)->entry), repeats.count);
    }
}

void findings_take(struct findings *findings, const struct message *message)
{
    if (message->header.type == MESSAGE_FINDING)
        findings_add(findings, message);
    else if (message->header.type == MESSAGE_REPEATS)
        add_repeats(findings, message);
    else if (message->header.type == MESSAGE_SECOND_THREAD)
        promote_single_thread_notes(findings, message->sender);
    else
        return;
    findings->changed = true;
}

static void print_entry(const struct findings *findings, struct finding_entry *entry)
{
    if (is_shown(entry) && entry->was_printed)
        print_finding_update(entry->finding, findings->out);
    else if (is_shown(entry))
        print_finding(entry->finding, findings->out);
    else if (entry->finding->blocks && !findings->is_inspection)
        (void)fputs("syncscope: a hang is suppressed, so the program is left as it is.\n",
                    findings->out);
    entry->was_printed = counts_as_finding(entry);
    entry->due = 0;
}

/* Findings are printed in order of arrival, so one that is due ends the delay of earlier ones. */
bool findings_print(struct findings *findings, bool all)
{
    const int64_t now = now_ns();
    uint32_t end = findings->entries.count;
    bool any_delayed = false;

    for (; !all && end > 0; end--) {
        const int64_t due = entry_at(findings, end - 1)->due;

        if (due && due <= now)
            break;
        any_delayed |= due != 0;
    }
    for (uint32_t row = 0; row < end; row++) {
        if (entry_at(findings, row)->due)
            print_entry(findings, entry_at(findings, row));
    }
    (void)fflush(findings->out);
    return any_delayed;
}

static enum gap gap_of(const struct finding_entry *entry)
{
    const struct finding *finding = entry->finding;

    if (finding->kind == NOTE_CUT_SHORT && finding->note_cause == CAUSE_USUAL)
        return GAP_CUT_SHORT;
    /* Past MAX_ORDERED_HOLDS a lock is still ordered after the last one, and so after them all. */
    if (finding->kind == NOTE_LIMIT && finding->cause != CAUSE_MANY_HOLDS && is_shown(entry))
        return GAP_UNSEEN;
    return GAP_NONE;
}

static struct finding_totals totals_of(const struct findings *findings)
{
    struct finding_totals totals = {.is_inspection = findings->is_inspection};

    for (uint32_t row = 0; row < findings->entries.count; row++) {
        const struct finding_entry *entry = entry_at(findings, row);
        const struct finding *finding = entry->finding;

        if (counts_as_finding(entry)) {
            totals.distinct++;
            totals.kinds[finding->kind].distinct++;
            totals.kinds[finding->kind].occurrences += finding->count;
        }
        totals.suppressed += entry->is_suppressed;
        totals.has_probable_hang |=
            is_shown(entry) && (finding->note_cause == CAUSE_INFERRED ||
                                (finding->note_cause == CAUSE_TIMER && findings->is_inspection));
        totals.has_crashed |= finding->kind == NOTE_CRASH;
        if (totals.gap != GAP_CUT_SHORT && gap_of(entry) != GAP_NONE)
            totals.gap = gap_of(entry);
    }
    return totals;
}

size_t findings_count(const struct findings *findings)
{
    return (size_t)totals_of(findings).distinct;
}

enum gap findings_gap(const struct findings *findings)
{
    return totals_of(findings).gap;
}

void findings_print_totals(const struct findings *findings, bool quiet, bool has_unchecked)
{
    const struct finding_totals totals = totals_of(findings);

    if (!quiet || totals.distinct || totals.gap != GAP_NONE)
        print_finding_totals(&totals, has_unchecked, findings->out);
}

json_t *findings_to_json(const struct findings *findings)
{
    json_t *counted = json_array();
    json_t *notes = json_array();

    for (uint32_t row = 0; row < findings->entries.count; row++) {
        const struct finding_entry *entry = entry_at(findings, row);

        if (is_shown(entry))
            append_json(finding_is_note(entry->finding) ? notes : counted,
                        json_of_finding(entry->finding));
    }
    return pack_json("{so so sI}", "findings", counted, "notes", notes, "suppressed",
                     as_json_int(totals_of(findings).suppressed));
}
