#include "cli/findings.h"

#include <stdlib.h>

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
    enum finding_kind kind;
    int64_t due; /* 0 once it is printed */
    bool suppressed, replaced, printed;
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

/* The same for the same places in the source, in any process and any order of the threads. */
static uint64_t signature_of(const json_t *finding, const struct finding_header *header)
{
    const uint64_t kind[] = {header->kind, header->detail};
    uint64_t signature = hash_bytes(kind, sizeof kind);
    size_t at[2] = {0};

    for (const json_t *event; (event = next_event(finding, at));) {
        char *text = json_dumps(json_object_get(event, "stack"), JSON_COMPACT);

        require_memory(text);
        signature += hash_bytes(text, strlen(text));
        free(text);
    }
    return signature;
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

static void replace_lock_orders(const struct findings *findings, const json_t *deadlock)
{
    for (uint32_t row = 0; row < findings->items.count; row++) {
        struct item *item = item_at(findings, row);

        item->replaced |= item->kind == FINDING_LOCK_ORDER && foretold(item->finding, deadlock);
    }
}

/* Takes over `finding`. */
static void fill(struct findings *findings, struct item *item, json_t *finding,
                 const struct finding_header *header)
{
    if (item->finding)
        (void)json_integer_set(json_object_get(finding, "count"),
                               number_in(item->finding, "count"));
    json_decref(item->finding);
    item->finding = finding;
    item->kind = header->kind;
    item->suppressed = is_suppressed(&findings->suppressions, finding);
    item->due =
        now_ns() + (header->blocks || header->kind >= FIRST_NOTE || header->detail == CAUSE_ABORTS
                        ? 0
                        : HOLD_BACK);
    if (header->kind == FINDING_DEADLOCK && !item->suppressed)
        replace_lock_orders(findings, finding);
}

static void take_finding(struct findings *findings, const struct message *message)
{
    struct finding_header header;
    json_t *finding =
        finding_to_json(message->parts, message->header.sizes, findings->options, &header);

    if (!finding)
        return;

    const struct alias_key name = {(uint64_t)message->sender, header.key};
    const bool is_known = table_find(&findings->aliases, &name) != NO_ROW;
    const uint32_t alias_row = row_of(&findings->aliases, &name);
    struct alias *alias = table_row(&findings->aliases, alias_row);
    if (!is_known)
        alias->item = row_of(&findings->items, &(struct item_key){signature_of(finding, &header)});

    struct item *item = item_at(findings, alias->item);
    if (!item->finding || (header.blocks && !is_true_in(item->finding, "blocks_forever"))) {
        fill(findings, item, finding, &header);
    } else {
        add_count(item, 1);
        json_decref(finding);
    }
    if (header.blocks && !item->suppressed)
        findings->blocked = message->sender;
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

void findings_take(void *context, const struct message *message)
{
    struct findings *findings = context;

    (message->header.type == MESSAGE_FINDING ? take_finding : take_repeats)(findings, message);
    findings->changed = true;
}

static void print(struct item *item)
{
    if (is_shown(item) && item->printed)
        write_sequel(item->finding, stderr);
    else if (is_shown(item))
        write_finding(item->finding, item->kind >= FIRST_NOTE, stderr);
    else if (is_true_in(item->finding, "blocks_forever"))
        (void)fputs("syncscope: a hang is suppressed, so the program is left as it is.\n", stderr);
    item->printed = is_shown(item);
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
        count += is_shown(item_at(findings, row)) && item_at(findings, row)->kind < FIRST_NOTE;
    return count;
}

static uint64_t count_suppressed(const struct findings *findings)
{
    uint64_t count = 0;

    for (uint32_t row = 0; row < findings->items.count; row++)
        count += item_at(findings, row)->suppressed;
    return count;
}

void findings_print_totals(const struct findings *findings, bool quiet)
{
    const size_t count = findings_count(findings);

    if (quiet && !count)
        return;
    (void)fprintf(stderr, "syncscope: %s",
                  count ? say_amount(count, "finding", "findings").text : "no findings");
    if (count_suppressed(findings))
        (void)fprintf(stderr, ", %s suppressed", say_count(count_suppressed(findings)).text);
    for (uint32_t kind = 0, shown = 0; kind < FIRST_NOTE; kind++) {
        uint64_t distinct = 0;
        uint64_t times = 0;

        for (uint32_t row = 0; row < findings->items.count; row++) {
            const struct item *item = item_at(findings, row);

            distinct += is_shown(item) && item->kind == kind;
            times += is_shown(item) && item->kind == kind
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
            append_json(lists[item->kind >= FIRST_NOTE], json_incref(item->finding));
    }
    return json_pack("{so so sI}", "findings", lists[0], "notes", lists[1], "suppressed",
                     whole(count_suppressed(findings)));
}
