#include "report/finding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/libsync_frames.h"
#include "host/symbols.h"
#include "model/format.h"
#include "model/frame_origin.h"
#include "report/json.h"
#include "report/rows.h"
#include "report/words.h"

static const char *const verb_names[EVENT_KIND_COUNT] = {
    [EVENT_THREAD] = "alive",
    [EVENT_ENDED_THREAD] = "ended",
    [EVENT_LOST_THREAD] = "lost-to-fork",
    [EVENT_HOLDS] = "holds",
    [EVENT_WAITS] = "waits",
    [EVENT_WAITS_TO_DESTROY] = "waits-to-destroy",
    [EVENT_TAKES] = "takes",
    [EVENT_UNLOCKS] = "unlocks",
    [EVENT_DESTROYS] = "destroys",
    [EVENT_FREES] = "frees",
    [EVENT_USES] = "uses",
    [EVENT_WOKE] = "last-wake",
    [EVENT_WOKE_NOBODY] = "woke-nobody",
    [EVENT_NEVER_WOKEN] = "never-woken",
    [EVENT_JOINS] = "joins",
    [EVENT_CRASHES] = "crashes",
    [EVENT_LOOPS] = "loops",
    [EVENT_IS_PREEMPTED] = "is-preempted",
    [EVENT_IS_PREEMPTED_AFTER] = "is-preempted-after",
    [EVENT_IS_PREEMPTED_AT_END] = "is-preempted-at-end",
    [EVENT_BLOCKS] = "blocks",
    [EVENT_YIELDS] = "yields",
    [EVENT_SPINS] = "spins",
    [EVENT_ENDS] = "ends",
    [EVENT_WAKES_A_LATER_WAITER] = "wakes-a-later-waiter",
    [EVENT_READS_STALE] = "reads-stale",
    [EVENT_STORES] = "stores",
    [EVENT_TIMES_OUT] = "times-out",
    [EVENT_WAKES_SPURIOUSLY] = "wakes-spuriously",
    [EVENT_IS_INTERRUPTED] = "is-interrupted",
};

struct source {
    struct profile profile;
    const struct finding_header *header;
    struct finding_options options;
    json_t *stacks; /* by node, since a thousand threads may have one */
    bool exiting;
};

json_t *next_event(const json_t *finding, size_t at[2])
{
    for (const json_t *thread;
         (thread = json_array_get(json_object_get(finding, "threads"), at[0]));
         at[0]++, at[1] = 0) {
        json_t *event = json_array_get(json_object_get(thread, "events"), at[1]++);

        if (event)
            return event;
    }
    return NULL;
}

static void set(json_t *object, const char *key, json_t *value)
{
    require_memory(json_object_set_new(object, key, value) == 0);
}

static json_t *text_or_null(const struct profile *profile, uint32_t string)
{
    return string ? json_of_text(profile_string(profile, string)) : json_null();
}

static uint32_t path_of(const struct profile *profile, uint64_t module)
{
    return module == NO_ROW || module_is_logical(profile, module)
               ? 0
               : profile_module(profile, module)->key.path;
}

/* The function, and before it those that are inlined into it. */
static void add_frames(json_t *stack, struct profile *profile, struct frame_key frame)
{
    const size_t first = json_array_size(stack);

    for (uint32_t level = 0;; level++) {
        const struct label *found =
            profile_find_label(profile, (uint32_t)frame.module, frame.address, level);
        const struct label label = found ? *found : (struct label){0};

        if (!found && level > 0)
            return;

        const uint32_t name =
            label.name ? label.name : string_of_address(profile, profile, frame.module, frame.address);
        require_memory(
            json_array_insert_new(
                stack, first,
                json_pack("{so so so so so*}", "function", text_or_null(profile, name), "file",
                          text_or_null(profile, label.file), "line",
                          label.line ? json_integer(label.line) : json_null(), "module",
                          text_or_null(profile, path_of(profile, frame.module)), "logical",
                          module_is_logical(profile, frame.module) ? json_true() : NULL)) == 0);
    }
}

static bool is_startup(const json_t *frame)
{
    return is_libc(text_in(frame, "module")) || strcmp(text_in(frame, "function"), "_start") == 0;
}

static bool read_frame(void *cursor, struct frame_name *name)
{
    const json_t *frame = json_array_get(cursor, 0);

    *name = (struct frame_name){text_in(frame, "function"), text_in(frame, "module")};
    return json_array_remove(cursor, 0) == 0;
}

static void leave_libsync(json_t *stack)
{
    json_t *rest = json_copy(stack);

    for (size_t count = count_libsync_frames(read_frame, rest); count > 0; count--)
        (void)json_array_remove(stack, 0);
    json_decref(rest);
}

static void drop_startup(json_t *stack)
{
    for (size_t size;
         (size = json_array_size(stack)) > 1 && is_startup(json_array_get(stack, size - 1));)
        (void)json_array_remove(stack, size - 1);
}

static bool runs_exit_handlers(const json_t *stack)
{
    for (size_t at = 0; at < json_array_size(stack); at++) {
        const json_t *frame = json_array_get(stack, at);
        const char *function = text_in(frame, "function");

        if (is_libc(text_in(frame, "module")) &&
            (strcmp(function, "exit") == 0 || strcmp(function, "quick_exit") == 0 ||
             strcmp(function, "__run_exit_handlers") == 0))
            return true;
    }
    return false;
}

static json_t *make_stack(struct profile *profile, const struct finding_event *fact)
{
    uint32_t node = fact->node;
    json_t *stack = json_array();
    json_t *whole = json_array(); /* a runtime's frames, and then what we keep of `stack` */

    for (; node >= ROOT_COUNT && node != NO_ROW; node = profile_node(profile, node)->key.parent)
        add_frames(node_is_logical(profile, node) ? whole : stack, profile,
                   profile_frame(profile, profile_node(profile, node)->key.frame)->key);

    const bool exiting = runs_exit_handlers(stack);
    if (fact->lock != NO_ROW && profile_lock(profile, fact->lock)->key.kind >= FIRST_SYNC_KIND)
        leave_libsync(stack);
    if (fact->kind == EVENT_CRASHES) /* the return from our handler */
        (void)json_array_remove(stack, 0);
    while (
        starts_with(base_name(text_in(json_array_get(stack, 0), "module")), "libsyncscope-explore"))
        (void)json_array_remove(stack, 0);
    if (node == COMPLETE_ROOT)
        drop_startup(stack);
    require_memory(json_array_extend(whole, stack) == 0);
    json_decref(stack);
    return json_pack("{so sb sb}", "stack", whole, "stack_goes_on", node == INCOMPLETE_ROOT,
                     "exiting", exiting);
}

static void add_stack(struct source *source, json_t *event, const struct finding_event *fact)
{
    char key[16];

    (void)snprintf(key, sizeof key, "%" PRIu32, fact->node);
    if (!json_object_get(source->stacks, key))
        set(source->stacks, key, make_stack(&source->profile, fact));

    const json_t *made = json_object_get(source->stacks, key);
    set(event, "stack", json_incref(json_object_get(made, "stack")));
    set(event, "stack_goes_on", json_incref(json_object_get(made, "stack_goes_on")));
    source->exiting |= is_true_in(made, "exiting") && source->header->kind != FINDING_LOCK_ORDER;
}

static json_t *json_of_object(struct profile *profile, uint32_t row)
{
    const struct lock_key lock = profile_lock(profile, row)->key;
    const struct label *label = profile_find_label(profile, lock.module, lock.address, 0);
    const uint32_t name = lock.name ? lock.name : label ? label->name : 0;
    const uint32_t address = string_of_address(profile, profile, lock.module, lock.address);

    return json_pack("{ss so so so*}", "kind", kind_name(lock.kind), "name",
                     text_or_null(profile, name), "address", text_or_null(profile, address), "bit",
                     lock.kind == KIND_SYNC_BITLOCK ? json_integer(lock.bit) : NULL);
}

static json_t *json_of_who(const struct source *source, struct thread_identity who)
{
    int32_t id = who.id;

    for (uint32_t number = 0; number < source->options.thread_count; number++)
        id = source->options.thread_ids[number] == who.id ? (int32_t)number : id;
    who.name[sizeof who.name - 1] = '\0';
    return json_pack("{si so sb}", "id", id, "name", json_of_text(who.name), "main",
                     who.id == source->header->process);
}

static json_t *json_of_deed(struct source *source, const struct finding_event *fact)
{
    json_t *event = json_pack("{ss}", "action", verb_names[fact->kind]);

    if (fact->lock != NO_ROW)
        set(event, "object", json_of_object(&source->profile, fact->lock));
    if (fact->reads)
        set(event, "reads", json_true());
    if (fact->thread.id)
        set(event, "thread", json_of_who(source, fact->thread));
    add_stack(source, event, fact);
    return event;
}

/* The program can write over the agent's memory, so nothing in a fact is trusted. */
static json_t *json_of_threads(struct source *source, const unsigned char *facts, size_t count)
{
    json_t *threads = json_array();
    json_t *thread = NULL;

    for (size_t i = 0; i < count; i++) {
        struct finding_event fact;

        memcpy(&fact, facts + i * sizeof fact, sizeof fact);
        fact.lock = fact.lock < source->profile.locks.count ? fact.lock : NO_ROW;
        fact.node = fact.node < source->profile.nodes.count ? fact.node : NO_ROW;
        if (fact.kind < EVENT_HOLDS) {
            append_json(threads, thread = json_of_who(source, fact.thread));
            set(thread, "state", json_string(verb_names[fact.kind]));
            set(thread, "events", json_array());
        } else if (thread && fact.kind == EVENT_HOLDS_MORE) {
            set(thread, "unlisted_holds", json_integer(fact.thread.id));
        } else if (thread && fact.kind < EVENT_KIND_COUNT) {
            append_json(json_object_get(thread, "events"), json_of_deed(source, &fact));
        }
    }
    return threads;
}

json_t *finding_to_json(const unsigned char *parts, const uint64_t sizes[2],
                        struct finding_options options, struct finding_header *header)
{
    struct source source = {.header = header, .options = options};
    const unsigned char *rest = parts + sizes[0];

    if (sizes[1] < sizeof *header)
        return NULL;
    memcpy(header, rest, sizeof *header);
    header->program[sizeof header->program - 1] = '\0';
    if (header->kind >= FINDING_KIND_COUNT)
        return NULL;
    require_memory(profile_init(&source.profile));
    if (profile_decode(&source.profile, parts, (size_t)sizes[0])) {
        profile_free(&source.profile);
        require_memory(profile_init(&source.profile));
    }
    free(
        symbolize(&source.profile, (struct symbol_options){options.debug_folder, options.skips_libc,
                                                           .is_urgent = true}));
    source.stacks = json_object();

    json_t *threads =
        json_of_threads(&source, rest + sizeof *header,
                        (size_t)(sizes[1] - sizeof *header) / sizeof(struct finding_event));
    json_t *finding = json_pack(
        "{ss ss si sb s{si so sb} so}", "kind", finding_kind_name(header->kind), "summary", "", "count", 1,
        "blocks_forever", header->blocks != 0, "process", "id", header->process, "program",
        json_of_text(header->program), "exiting", source.exiting, "threads", threads);
    require_memory(finding);
    summarize_finding(finding, header, options.stall_time);
    json_decref(source.stacks);
    profile_free(&source.profile);
    return finding;
}
