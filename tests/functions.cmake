# Functions for adding tests.
#
# A test is either quick or extended. Plain add_test() makes a quick one, which may use only the
# quick_packages of scripts/common.sh. A test that is slow, or needs any other package, is extended:
# LIBSYNC_QUICK_TESTS leaves it out, and otherwise it has the label "extended". Whether a test runs
# never depends on what happens to be installed, so a missing package is a failure and not a skip.

function(add_extended_test name)
  if(NOT LIBSYNC_QUICK_TESTS)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS extended)
  endif()
endfunction()

# Adds a folder in which every test is extended, those of its subfolders included.
function(add_extended_subdirectory folder)
  if(NOT LIBSYNC_QUICK_TESTS)
    set(CMAKE_DIRECTORY_LABELS extended)
    add_subdirectory(${folder})
  endif()
endfunction()

# Gives a timeout to every test that the current directory has added so far.
function(set_timeouts seconds)
  get_property(tests DIRECTORY PROPERTY TESTS)
  set_tests_properties(${tests} PROPERTIES TIMEOUT ${seconds})
endfunction()

# The harness intercepts the library's calls to its platform layer, so that a test can observe and
# control sleeps, wakes and the clock.
function(add_harness cmocka)
  set(sources primitives.c probe.c task.c)
  if(WIN32)
    list(APPEND sources windows.c)
  else()
    list(APPEND sources child.c linux.c)
  endif()
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/tests/harness/)
  add_library(test_harness STATIC ${sources})
  target_include_directories(test_harness PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(test_harness PUBLIC sync_support libsync::sync_static ${cmocka})
  target_link_options(test_harness PUBLIC
    LINKER:--wrap=sync_platform_now,--wrap=sync_platform_sleep
    LINKER:--wrap=sync_platform_wake,--wrap=sync_platform_nap,--wrap=sync_platform_membarrier
    LINKER:--wrap=sync_platform_has_one_cpu,--wrap=sync_platform_cpu_count
    LINKER:--wrap=sync_membarrier_rate_admit_bias)
  # Tests initialize only a few fields of a struct task; the harness fills in the rest.
  target_compile_options(test_harness PUBLIC -Wno-missing-field-initializers)
  target_compile_definitions(test_harness PUBLIC HAS_LINUX_BACK_END=$<STREQUAL:${LIBSYNC_BACKEND},linux>)
endfunction()

function(add_unit_test name source)
  string(REPLACE "/" "-" target test-${name})
  add_executable(${target} ${source} ${ARGN})
  target_link_libraries(${target} PRIVATE test_harness)
  add_test(NAME ${name} COMMAND ${target})
endfunction()
