/* The part of cmocka's interface that the unit tests use, for targets that have no cmocka. */
#ifndef TESTS_PORTS_CMOCKA_H
#define TESTS_PORTS_CMOCKA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
    int (*set_up)(void **state);
    int (*tear_down)(void **state);
};

#define cmocka_unit_test_setup_teardown(test, set_up, tear_down) \
    {                                                            \
#test, test, set_up, tear_down                           \
    }
#define cmocka_unit_test_teardown(test, tear_down) \
    {                                              \
#test, test, NULL, tear_down               \
    }

/* The first failure ends the program. Otherwise it returns 0. */
int run_test_group(const struct CMUnitTest *tests, size_t count);
#define cmocka_run_group_tests(tests, set_up, tear_down) \
    run_test_group(tests, sizeof(tests) / sizeof *(tests))
#define cmocka_run_group_tests_name(name, ...) cmocka_run_group_tests(__VA_ARGS__)

void skip(void);

void check_range(uint64_t value, uint64_t least, uint64_t most, const char *file, int line);
void check_equal(uint64_t a, uint64_t b, const char *file, int line);
void check_strings(const char *a, const char *b, const char *file, int line);

#define assert_in_range(value, least, most) \
    check_range((uint64_t)(value), (uint64_t)(least), (uint64_t)(most), __FILE__, __LINE__)
#define assert_int_equal(a, b) check_equal((uint64_t)(a), (uint64_t)(b), __FILE__, __LINE__)
#define assert_string_equal(a, b) check_strings(a, b, __FILE__, __LINE__)
#define assert_true(condition) assert_int_equal((bool)(condition), true)
#define assert_false(condition) assert_int_equal((bool)(condition), false)
#define fail() assert_true(false)
#define assert_int_not_equal(a, b) assert_true((uint64_t)(a) != (uint64_t)(b))
#define assert_ptr_equal(a, b) assert_int_equal((uintptr_t)(a), (uintptr_t)(b))
#define assert_ptr_not_equal(a, b) assert_int_not_equal((uintptr_t)(a), (uintptr_t)(b))
#define assert_null(pointer) assert_ptr_equal(pointer, NULL)
#define assert_non_null(pointer) assert_ptr_not_equal(pointer, NULL)
#define assert_memory_equal(a, b, size) assert_int_equal(memcmp(a, b, size), 0)

#endif
