#include "analysis/naming.h"

#include <string.h>

#include "analysis/call_tree.h"
#include "model/alloc.h"

static bool is_lasting_holder(const char *function)
{
    return strcmp(function, REMARK_STILL_HOLDS) == 0 ||
           strcmp(function, REMARK_PROBABLY_HOLDS) == 0;
}

uint32_t call_in_role(const struct naming *naming, uint32_t node, uint32_t lock, enum role role)
{
    struct report *report = naming->report;
    uint32_t call = naming->calls[node];

    if (call == NO_ROW)
        return add_placeholder_call(report, role == ROLE_WAITER ? "[no stack]"
                                            : report_lock(report, naming->locks[lock])->key.idle
                                                ? "[waker not seen]"
                                                : "[holder not seen]");

    const char *function = report_string(report, report_location(report, call)->key.function);
    const uint32_t caller = report_call(report, call)->caller;
    if (caller != NO_ROW && is_lasting_holder(function))
        return add_remark_call(
            report, report_program_call(report, skip_libsync_calls(report, caller)), function);
    if (kind_is_libsyncs(profile_lock(naming->profile, lock)->key.kind) &&
        !node_is_logical(naming->profile, node))
        call = skip_libsync_calls(report, call);
    if (role != ROLE_WAITER && profile_lock(naming->profile, lock)->key.kind == KIND_PYTHON_GIL &&
        node_is_logical(naming->profile, node))
        return add_remark_call(report, call, DROPS_GIL);
    return role == ROLE_WAITER ? call
                               : cut_at_parallel_region(report, skip_locking_calls(report, call));
}

uint32_t call_of_node(const struct naming *naming, uint32_t node)
{
    const uint32_t call = naming->calls[node];

    return call == NO_ROW ? add_placeholder_call(naming->report, "[no stack]")
                          : skip_libsync_calls(naming->report, call);
}

void add_attribution(const struct naming *naming, struct attribution_key key,
                     struct metrics metrics)
{
    struct table *attributions = &naming->report->attributions;
    const uint32_t row = row_of(attributions, &key);

    metrics_add(&((struct attribution *)table_row(attributions, row))->metrics[naming->side],
                metrics);
}
