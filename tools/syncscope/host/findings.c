#include "host/findings.h"

#include <stdlib.h>
#include <string.h>

#include "host/signature.h"
#include "report/json.h"
#include "report/rows.h"
#include "report/words.h"
#include "support/system.h"

/* A little more than the agent needs to find a hang. */
#define HOLD_BACK (600 * MILLISECOND)

struct item {
    struct item_key {
        uint64_t signature;
    } key;
    json_t *finding;
    struct finding_header header;
    int64_t due; /* 0 once it is printed */
    bool suppressed, replaced;
    bool printed; /* as a finding, and not only as a note */
};

/* What one process calls an item. */
struct alias {
    struct alias_key {
        uint64_t sender, key;
    } key;
    uint32_t item;
};

void findings_init(struct findings *findings)
{
    *findings =
        (struct findings){.items = TABLE_OF(struct item), .aliases = TABLE_OF(struct alias)};
}

static struct item *item_at(const struct findings *findings, uint32_t row)
{
    return table_row(&findings->items, row);
}

static bool is_shown(const struct item *item)
{
    return !item->suppressed && !item->replaced;
}

static bool is_finding(const struct item *item)
{
    return is_shown(item) && !is_note(&item->header);
}

static void add_count(struct item *item, uint64_t more)
{
    (void)json_integer_set(json_object_get(item->finding, "count"),
                           whole(((uint64_t)number_in(item->finding, "count") + more) & INT64_MAX));
}

static bool does(const json_t *event, const char *action)
{
    return strcmp(text_in(event, "action"), action) == 0;
}

static bool begins_with(const json_t *stack, const json_t *site)
{
    for (size_t at = 0; at < json_array_size(site); at++) {
        if (!json_equal(json_array_get(stack, at), json_array_get(site, at)))
            return false;
    }
    return json_array_size(site) > 0;
}

/* Whether a thread of the deadlock waits for that lock, or at that place. */
static bool is_stuck_at(const json_t *deadlock, const json_t *taking)
{
    size_t at[2] = {0};

    for (const json_t *event; (event = next_event(deadlock, at));) {
        if (does(event, "waits") &&
            (json_equal(json_object_get(event, "object"), json_object_get(taking, "object")) ||
             begins_with(json_object_get(event, "stack"), json_object_get(taking, "stack"))))
            return true;
    }
    return false;
}

static bool foretold(const json_t *order, const json_t *deadlock)
{
    size_t at[2] = {0};

    for (const json_t *event; (event = next_event(order, at));) {
        if (does(event, "takes") && !is_stuck_at(deadlock, event))
            return false;
    }
    return true;
}

/* Whether the hang has a thread that waits to destroy what the earlier finding has destroyed. */
static bool is_stuck_destroying(const json_t *destroyed, const json_t *hang)
{
    const json_t *object = NULL;
    size_t at[2] = {0};

    for (const json_t *event; (event = next_event(destroyed, at));)
        object = does(event, "destroys") ? json_object_get(event, "object") : object;
    at[0] = at[1] = 0;
    for (const json_t *event; (event = next_event(hang, at));) {
        if (does(event, "waits-to-destroy") && json_equal(object, json_object_get(event, "object")))
            return true;
    }
    return false;
}

static void replace_causes(const struct findings *findings, const struct item *hang)
{
    for (uint32_t row = 0; row < findings->items.count; row++) {
        struct item *item = item_at(findings, row);

        if (item->header.kind == FINDING_LOCK_ORDER && hang->header.kind == FINDING_DEADLOCK)
            item->replaced |= foretold(item->finding, hang->finding);
        if (item->header.kind == FINDING_DESTROY_HELD && item->header.detail == CAUSE_WAITERS)
            item->replaced |= is_stuck_destroying(item->finding, hang->finding);
    }
}

static bool has_suppressed_order(const struct findings *findings)
{
    for (uint32_t row = 0; row < findings->items.count; row++) {
        if (item_at(findings, row)->suppressed &&
            item_at(findings, row)->header.kind == FINDING_LOCK_ORDER)
            return true;
    }
    return false;
}

/* Takes over `finding`. */
static void fill(struct findings *findings, struct item *item, json_t *finding,
                 const struct finding_header *header)
{
    const bool is_urgent = header->blocks || header->kind >= FIRST_NOTE ||
                           header->detail == CAUSE_ABORTS || header->note_cause == CAUSE_TIMER;

    if (item->finding)
        (void)json_integer_set(json_object_get(finding, "count"),
                               number_in(item->finding, "count"));
    json_decref(item->finding);
    item->finding = finding;
    item->header = *header;
    item->suppressed = is_suppressed(&findings->suppressions, finding);
    /* If the place's first cycle is shown, that others may be missing is no news. */
    if (header->kind == NOTE_LIMIT && header->detail == CAUSE_SHORT_SEARCH)
        item->replaced = !has_suppressed_order(findings);
    item->due = now_ns() + (is_urgent ? 0 : HOLD_BACK);
    if ((header->blocks || header->kind == FINDING_DEADLOCK) && is_finding(item))
        replace_causes(findings, item);
}

/* Returns false if the message makes no sense. */
static bool add(struct findings *findings, const struct message *message)
{
    struct finding_header header;
    json_t *finding =
        finding_to_json(message->parts, message->header.sizes, findings->options, &header);

    if (!finding)
        return false;

    const struct alias_key name = {(uint64_t)message->sender, header.key};
    const bool is_known = table_find(&findings->aliases, &name) != NO_ROW;
    const uint32_t alias_row = row_of(&findings->aliases, &name);
    struct alias *alias = table_row(&findings->aliases, alias_row);
    /* A caller that is suppressed must not hide the others of the same lines. */
    if (!is_known)
        alias->item = row_of(&findings->items,
                             &(struct item_key){signature_of(finding, &header) +
                                                is_suppressed(&findings->suppressions, finding)});

    struct item *item = item_at(findings, alias->item);
    if (!item->finding || severity_of(&header) > severity_of(&item->header)) {
        fill(findings, item, finding, &header);
    } else {
        add_count(item, 1);
        json_decref(finding);
    }
    if (header.blocks && !item->suppressed)
        findings->blocked = message->sender;
    findings->changed = true;
    return true;
}

void findings_add(struct findings *findings, const struct message *message)
{
    if (!add(findings, message))
        findings_add_note(findings, NOTE_LIMIT, CAUSE_LOST);
}

void findings_add_note(struct findings *findings, enum finding_kind kind, enum cause cause)
{
    struct finding_header header = {(uint64_t)kind << 32 | cause, kind, .detail = cause};

    (void)add(findings,
              &(struct message){{.sizes = {0, sizeof header}}, .parts = (unsigned char *)&header});
}

static void take_second_thread(struct findings *findings, pid_t sender)
{
    for (uint32_t row = 0; row < findings->aliases.count; row++) {
        const struct alias *alias = table_row(&findings->aliases, row);
        struct item *item = item_at(findings, alias->item);
        struct finding_header header = item->header;

        if (alias->key.sender != (uint64_t)sender || header.note_cause != CAUSE_ONE_THREAD)
            continue;
        header.note_cause = CAUSE_USUAL;
        summarize_finding(item->finding, &header, findings->options.stall_time);
        fill(findings, item, json_incref(item->finding), &header);
    }
}

static void take_repeats(struct findings *findings, const struct message *message)
{
    for (size_t at = 0; at + sizeof(struct repeats) <= message->header.sizes[0];
         at += sizeof(struct repeats)) {
        struct repeats repeats;

        memcpy(&repeats, message->parts + at, sizeof repeats);

        const uint32_t row = table_find(
            &findings->aliases, &(struct alias_key){(uint64_t)message->sender, repeats.key});
        if (row != NO_ROW)
            add_count(item_at(findings, ((struct alias *)table_row(&findings->aliases, row))->item),
                      repeats.count);
    }
}

void findings_take(struct findings *findings, const struct message *message)
{
    if (message->header.type == MESSAGE_FINDING)
        findings_add(findings, message);
    else if (message->header.type == MESSAGE_REPEATS)
        take_repeats(findings, message);
    else if (message->header.type == MESSAGE_SECOND_THREAD)
        take_second_thread(findings, message->sender);
    else
        return;
    findings->changed = true;
}

static void print(struct item *item)
{
    if (is_shown(item) && item->printed)
        write_sequel(item->finding, stderr);
    else if (is_shown(item))
        write_finding(item->finding, is_note(&item->header), stderr);
    else if (item->header.blocks)
        (void)fputs("syncscope: a hang is suppressed, so the program is left as it is.\n", stderr);
    item->printed = is_finding(item);
    item->due = 0;
}

/* In the order in which they came, so one that is due takes the earlier ones with it. */
bool findings_print(struct findings *findings, bool all)
{
    uint32_t end = findings->items.count;
    bool holds_back = false;

    for (; end > 0 && !all &&
           (!item_at(findings, end - 1)->due || item_at(findings, end - 1)->due > now_ns());
         end--)
        holds_back |= item_at(findings, end - 1)->due != 0;
    for (uint32_t row = 0; row < end; row++) {
        struct item *item = item_at(findings, row);

        if (item->due)
            print(item);
    }
    (void)fflush(stderr);
    return holds_back;
}

size_t findings_count(const struct findings *findings)
{
    size_t count = 0;

    for (uint32_t row = 0; row < findings->items.count; row++)
        count += is_finding(item_at(findings, row));
    return count;
}

static uint64_t count_suppressed(const struct findings *findings)
{
    uint64_t count = 0;

    for (uint32_t row = 0; row < findings->items.count; row++)
        count += item_at(findings, row)->suppressed;
    return count;
}

/* Past 256 holds each lock is still ordered after the last, which covers the others through it. */
enum gap findings_gap(const struct findings *findings)
{
    enum gap gap = GAP_NONE;

    for (uint32_t row = 0; row < findings->items.count; row++) {
        const struct finding_header *header = &item_at(findings, row)->header;

        if (header->kind == NOTE_CUT_SHORT && !header->note_cause)
            return GAP_CUT_SHORT;
        if (header->kind == NOTE_LIMIT && header->detail != CAUSE_MANY_HOLDS &&
            is_shown(item_at(findings, row)))
            gap = GAP_UNSEEN;
    }
    return gap;
}

static bool has_crashed(const struct findings *findings)
{
    for (uint32_t row = 0; row < findings->items.count; row++) {
        if (item_at(findings, row)->header.kind == NOTE_CRASH)
            return true;
    }
    return false;
}

void findings_print_totals(const struct findings *findings, bool quiet, bool has_unchecked)
{
    static const char *const verdicts[] = {
        [GAP_NONE] = "no findings",
        [GAP_UNSEEN] = "inconclusive: part of the run went unchecked, and the rest showed nothing",
        [GAP_CUT_SHORT] = "inconclusive: the run was cut short, and may have been hung",
    };
    const size_t count = findings_count(findings);
    const enum gap gap = findings_gap(findings);

    if (quiet && !count && !gap)
        return;
    (void)fprintf(stderr, "syncscope: %s%s",
                  count ? say_amount(count, "finding", "findings").text : verdicts[gap],
                  has_unchecked && !count && !gap ? " in the programs that were checked" : "");
    if (!count && !gap && has_crashed(findings))
        (void)fputs(" before the crash", stderr);
    if (count_suppressed(findings))
        (void)fprintf(stderr, ", %s suppressed", say_count(count_suppressed(findings)).text);
    for (uint32_t kind = 0, shown = 0; kind < FIRST_NOTE; kind++) {
        uint64_t distinct = 0;
        uint64_t times = 0;

        for (uint32_t row = 0; row < findings->items.count; row++) {
            const struct item *item = item_at(findings, row);

            distinct += is_finding(item) && item->header.kind == kind;
            times += is_finding(item) && item->header.kind == kind
                         ? (uint64_t)number_in(item->finding, "count")
                         : 0;
        }
        if (distinct)
            (void)fprintf(stderr, "%s%s%s%s", shown++ ? ", " : ": ",
                          count > 1 ? say_count(distinct).text : "", count > 1 ? " " : "",
                          finding_kind_name(kind));
        if (times > distinct)
            (void)fprintf(stderr, " (seen %s times)", say_count(times).text);
    }
    (void)fputc('\n', stderr);
}

json_t *findings_to_json(const struct findings *findings)
{
    json_t *lists[] = {json_array(), json_array()};

    for (uint32_t row = 0; row < findings->items.count; row++) {
        const struct item *item = item_at(findings, row);

        if (is_shown(item))
            append_json(lists[is_note(&item->header)], json_incref(item->finding));
    }
    return json_pack("{so so sI}", "findings", lists[0], "notes", lists[1], "suppressed",
                     whole(count_suppressed(findings)));
}
