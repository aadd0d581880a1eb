#include "analysis/holder_groups.h"

#include <stdlib.h>

#include "analysis/call_tree.h"
#include "analysis/naming.h"
#include "model/alloc.h"

struct first_node {
    struct first_node_key {
        uint64_t call;
    } key;
    uint32_t node;
};

static void add_missing_sites(struct profile *profile)
{
    for (uint32_t row = 0; row < profile->samples.count; row++) {
        const struct sample_key key = profile_sample(profile, row)->key;

        if (key.role == ROLE_HOLDER && key.node >= ROOT_COUNT &&
            !lock_is_idle(profile_lock(profile, key.lock)))
            require_memory(
                profile_add_hold_site(profile, (struct hold_site_key){key.node, key.lock}));
    }
}

uint32_t *group_holders(struct profile *profile)
{
    uint32_t *groups = allocate_array(profile->nodes.count, sizeof *groups);
    struct table firsts = TABLE_OF(struct first_node);
    struct report report;

    add_missing_sites(profile);
    report_init(&report, profile, NULL, (struct report_options){0});
    for (uint32_t node = 0; node < profile->nodes.count; node++)
        groups[node] = node;

    const struct naming naming = {&report, profile, SIDE_NEW, add_call_tree(&report, profile),
                                  NULL};
    for (uint32_t i = 0; i < profile->hold_sites.count; i++) {
        const struct hold_site_key site = profile_hold_site(profile, i)->key;
        const uint32_t count = firsts.count;

        if (site.node < ROOT_COUNT)
            continue;

        const uint32_t row = row_of(&firsts, &(struct first_node_key){call_in_role(
                                                 &naming, site.node, site.lock, ROLE_HOLDER)});
        struct first_node *first = table_row(&firsts, row);
        first->node = row == count ? groups[site.node] : first->node;
        groups[site.node] = first->node;
    }
    free(naming.calls);
    table_clear(&firsts);
    report_free(&report);
    return groups;
}
