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
