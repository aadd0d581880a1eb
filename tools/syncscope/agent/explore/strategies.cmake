set(strategies
  agent/explore/census_taker.c agent/explore/priorities.c agent/explore/reached_states.c
  agent/explore/search_random.c
  agent/explore/stack_pool.c agent/explore/steering.c agent/explore/strategy.c
  agent/explore/uniform_sampling.c agent/explore/unusual_wakes.c agent/explore/weak_choices.c)
