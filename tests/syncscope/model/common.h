/* Random profiles, and a leak check for the arena, which sanitizers cannot see into. */
#ifndef TESTS_SYNCSCOPE_MODEL_COMMON_H
#define TESTS_SYNCSCOPE_MODEL_COMMON_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "model/file.h"
#include "model/format.h"
#include "support/system.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_teardown(name, check_nothing_leaked)

int check_nothing_leaked(void **state);

/* If it is n, this thread's nth allocation from now fails and leaves it 0. */
extern _Thread_local unsigned failing_allocation;

/* Valid, with at most `rows` rows added to a table. No sum overflows if a few are merged. */
struct profile random_profile(uint64_t seed, unsigned rows);

bool profiles_equal(const struct profile *a, const struct profile *b);

#endif
