set(strategies agent/explore/strategy.c)
