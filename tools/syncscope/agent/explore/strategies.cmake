set(strategies agent/explore/stack_pool.c agent/explore/strategy.c)
