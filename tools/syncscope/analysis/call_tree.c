#include "analysis/call_tree.h"

#include <stdlib.h>

#include "analysis/libsync_frames.h"
#include "base/text.h"
#include "model/alloc.h"
#include "model/frame_origin.h"

static bool is_runtime(const struct report *report, const struct location *location)
{
    const char *file = report_string(report, location->key.file);
    const char *function = report_string(report, location->key.function);
    const char *module = report_string(report, location->module);

    return is_language_runtime(function, file) || starts_with(function, "absl::") ||
           strcmp(function, DROPS_GIL) == 0 || is_lock_library(module) ||
           starts_with(base_name(module), "libc.so") ||
           starts_with(base_name(module), "libglib-2.0.") || starts_with(module, "linux-vdso");
}

static uint32_t add_call(struct report *report, uint32_t caller, struct location location)
{
    const uint32_t count = report->locations.count;
    const struct location_key key = report->options.by_function
                                        ? (struct location_key){.function = location.key.function}
                                        : location.key;
    const uint32_t row = row_of(&report->locations, &key);

    if (row == count) {
        location.is_runtime =
            is_runtime(report, &location); /* needs the file, which `key` may lack */
        location.key = key;
        *(struct location *)table_row(&report->locations, row) = location;
    }
    return row_of(&report->calls, &(struct call_key){caller, row});
}

uint32_t add_remark_call(struct report *report, uint32_t caller, const char *name)
{
    return add_call(report, caller,
                    (struct location){.key.function = string_of(report->profile, name)});
}

uint32_t add_placeholder_call(struct report *report, const char *name)
{
    return add_remark_call(report, NO_ROW, name);
}

static bool takes_lock(const char *function)
{
    static const char *const verbs[] = {"lock",       "Lock",    "lock_shared",
                                        "ReaderLock", "acquire", "__gthread_mutex_lock"};
    const char *colon = strrchr(function, ':');

    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
        if (strcmp(colon ? colon + 1 : function, verbs[i]) == 0)
            return true;
    }
    return false;
}

uint32_t skip_locking_calls(const struct report *report, uint32_t innermost)
{
    bool has_taken_lock = false;

    for (uint32_t call = innermost; call != NO_ROW; call = report_call(report, call)->caller) {
        const struct location *location = report_location(report, call);
        const bool takes =
            !location->is_logical && takes_lock(report_string(report, location->key.function));

        if (!takes && !location->is_runtime)
            return has_taken_lock ? call : innermost;
        has_taken_lock |= takes;
    }
    return innermost;
}

/* GCC and Clang each move the body of a parallel region to a function with such a name. */
static bool is_parallel_region(const struct report *report, uint32_t call)
{
    const char *function = report_string(report, report_location(report, call)->key.function);

    return strstr(function, "._omp_fn.") || strstr(function, ".omp_outlined");
}

uint32_t cut_at_parallel_region(struct report *report, uint32_t innermost)
{
    uint32_t call = innermost;
    size_t depth = 1;

    for (; call != NO_ROW && !is_parallel_region(report, call); depth++)
        call = report_call(report, call)->caller;
    if (call == NO_ROW)
        return innermost;

    uint32_t *locations = allocate_array(depth, sizeof *locations);
    for (size_t i = 0; i < depth; i++, innermost = report_call(report, innermost)->caller)
        locations[i] = report_call(report, innermost)->location;
    for (call = NO_ROW; depth > 0;)
        call = row_of(&report->calls, &(struct call_key){call, locations[--depth]});
    free(locations);
    return call;
}

static bool is_call_to(const struct report *report, uint32_t call, uint32_t function)
{
    return call != NO_ROW && report_location(report, call)->key.function == function;
}

/*
 * Folding keeps only the outermost and the innermost of consecutive calls to one function. The
 * agent has done that already, but it cannot see a function that is inlined into itself. Returns
 * the caller to put a new call to `function` under.
 */
static uint32_t fold_recursion(const struct report *report, uint32_t caller, uint32_t function)
{
    if (is_call_to(report, caller, function) &&
        is_call_to(report, report_call(report, caller)->caller, function))
        return report_call(report, caller)->caller;
    return caller;
}

/* Adds a call for the frame's function, and one for each inlined call. Returns the innermost. */
static uint32_t add_frame(struct report *report, const struct profile *profile, uint32_t call,
                          struct frame_key frame)
{
    struct location location = {.is_logical = module_is_logical(profile, frame.module),
                                .address = frame.address};
    const bool folds = !location.is_logical && !(profile->flags & PROFILE_KEEPS_RECURSION);

    if (frame.module != NO_ROW && !location.is_logical)
        location.module =
            string_copy(report->profile, profile, profile_module(profile, frame.module)->key.path);
    for (uint32_t level = 0;; level++) {
        const struct label *label =
            profile_find_label(profile, (uint32_t)frame.module, frame.address, level);

        if (!label && level > 0)
            return call;
        if (label) {
            location.key.function = string_copy(report->profile, profile, label->name);
            location.key.file = string_copy(report->profile, profile, label->file);
            location.key.line = label->line;
            location.key.inlined = level > 0;
        }
        if (!location.key.function)
            location.key.function =
                string_of_address(report->profile, profile, frame.module, frame.address);
        if (folds)
            call = fold_recursion(report, call, location.key.function);
        call = add_call(report, call, location);
    }
}

struct call_cursor {
    const struct report *report;
    uint32_t call;
};

/* A frame_reader_t for a struct call_cursor. */
static bool read_call(void *argument, struct frame_name *frame)
{
    struct call_cursor *cursor = argument;

    if (cursor->call == NO_ROW)
        return false;

    const struct location *location = report_location(cursor->report, cursor->call);
    frame->function = report_string(cursor->report, location->key.function);
    frame->module = report_string(cursor->report, location->module);
    cursor->call = report_call(cursor->report, cursor->call)->caller;
    return true;
}

uint32_t skip_libsync_calls(const struct report *report, uint32_t innermost)
{
    struct call_cursor cursor = {report, innermost};

    for (size_t count = count_libsync_frames(read_call, &cursor); count > 0; count--)
        innermost = report_call(report, innermost)->caller;
    return innermost;
}

/* For each node, whether it is the innermost native frame of a sample on a libsync object. */
static bool *find_ends_in_libsync(const struct profile *profile)
{
    bool *ends = allocate_array(profile->nodes.count, sizeof *ends);

    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample_key sample = profile_sample(profile, i)->key;
        uint32_t node = sample.node;

        while (node_is_logical(profile, node))
            node = profile_node(profile, node)->key.parent;
        ends[node] |= kind_is_libsyncs(profile_lock(profile, sample.lock)->key.kind);
    }
    return ends;
}

uint32_t *add_call_tree(struct report *report, const struct profile *profile)
{
    uint32_t *calls = allocate_array(profile->nodes.count, sizeof *calls);
    bool *ends_in_libsync = find_ends_in_libsync(profile);

    calls[COMPLETE_ROOT] = NO_ROW;
    calls[INCOMPLETE_ROOT] = add_placeholder_call(report, "[incomplete stack]");
    for (uint32_t i = ROOT_COUNT; i < profile->nodes.count; i++) {
        const struct node_key node = profile_node(profile, i)->key;
        uint32_t caller = calls[node.parent];

        /* Logical frames lie inside the native ones, so libsync's must go before they are added. */
        if (ends_in_libsync[node.parent] && node_is_logical(profile, i))
            caller = skip_libsync_calls(report, caller);
        calls[i] = add_frame(report, profile, caller, profile_frame(profile, node.frame)->key);
    }
    free(ends_in_libsync);
    return calls;
}
