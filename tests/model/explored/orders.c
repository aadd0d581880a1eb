#include "orders.h"

#include <stdio.h>
#include <string.h>

#include "../model.h"
#include "steps.h"

extern struct model_order __start_model_orders[], __stop_model_orders[];

static MODEL_UNSEEN int read_order(const struct model_order *record)
{
    return record->order;
}

int model_order_of(const struct model_order *record)
{
    model_reach(record);
    return read_order(record);
}

void model_list_orders(void)
{
    for (const struct model_order *at = __start_model_orders; at < __stop_model_orders; at++)
        printf("%td\t%s\t%u\t%s\t%s\t%d\n", at - __start_model_orders, at->file, at->line,
               at->function, at->operation, at->order);
}

/* To instrument this would slow every run. No other thread exists yet, so it can hide no race. */
__attribute__((no_sanitize("thread"))) void model_weaken_order(size_t index, int order)
{
    MODEL_ASSERT(index < (size_t)(__stop_model_orders - __start_model_orders));

    const struct model_order *chosen = &__start_model_orders[index];
    for (struct model_order *at = __start_model_orders; at < __stop_model_orders; at++) {
        if (at->line == chosen->line && strcmp(at->file, chosen->file) == 0 &&
            strcmp(at->operation, chosen->operation) == 0)
            at->order = order;
    }
}
