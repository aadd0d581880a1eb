# syncscope's tests: unit tests first, then the check-* scripts, which run the command itself.
add_subdirectory(model)

add_executable(test-syncscope-blame-arithmetic blame_arithmetic.c)
target_link_libraries(test-syncscope-blame-arithmetic PRIVATE syncscope_analysis PkgConfig::CMOCKA)
add_test(NAME syncscope/blame-arithmetic COMMAND test-syncscope-blame-arithmetic)

add_executable(test-syncscope-registry registry.c)
target_link_libraries(test-syncscope-registry PRIVATE syncscope_stacks sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/registry COMMAND test-syncscope-registry)

add_executable(test-syncscope-sampler sampler.c)
target_link_libraries(test-syncscope-sampler PRIVATE syncscope_profiler sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/sampler COMMAND test-syncscope-sampler)

add_executable(test-syncscope-order order.c)
target_link_libraries(test-syncscope-order PRIVATE syncscope_order sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/order COMMAND test-syncscope-order)

# It must link no code of the agent.
add_executable(test-syncscope-analysis analysis.c)
target_link_libraries(test-syncscope-analysis PRIVATE syncscope_analysis sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/analysis COMMAND test-syncscope-analysis)

add_executable(test-syncscope-proc proc.c)
target_link_libraries(test-syncscope-proc PRIVATE syncscope_model sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/proc COMMAND test-syncscope-proc)

function(add_check name)
  add_test(NAME syncscope/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-${name} ${ARGN})
endfunction()

# For a script that needs more than the quick packages: see tests/functions.cmake.
function(add_extended_check name)
  add_extended_test(syncscope/${name} ${CMAKE_CURRENT_SOURCE_DIR}/check-${name} ${ARGN})
endfunction()

# This one only reads stored profiles, so it also runs in sanitized builds, which have no agents.
add_check(report $<TARGET_FILE:syncscope>)

if(TARGET syncscope-agent)
  add_subdirectory(subject)
  add_subdirectory(transparent)
  foreach(name blame stacks processes transparent command-line)
    add_check(${name} ${PROJECT_BINARY_DIR})
  endforeach()
  add_extended_check(symbols ${PROJECT_BINARY_DIR}) # needs clang and Python
endif()

# These take longer, so the Debug build does not repeat them.
if(TARGET syncscope-agent AND CMAKE_BUILD_TYPE STREQUAL RelWithDebInfo)
  add_subdirectory(bugs)
  add_subdirectory(faults)
  add_subdirectory(hangs)
  foreach(name findings explanations verdicts bugs)
    add_check(${name} ${PROJECT_BINARY_DIR})
  endforeach()
  add_test(NAME runtime/reports
           COMMAND ${PROJECT_SOURCE_DIR}/tests/runtime/check-reports ${PROJECT_BINARY_DIR})

  add_extended_check(replays ${PROJECT_BINARY_DIR})  # needs clang and gdb
  add_extended_check(servers ${PROJECT_BINARY_DIR})  # needs Redis, memcached and other programs
  add_extended_check(programs ${PROJECT_BINARY_DIR}) # needs Go, memcached and pigz
  set(fixtures ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
  add_extended_check(page $<TARGET_FILE:syncscope>   # needs Chromium
                     ${fixtures}/version-1.prof ${fixtures}/version-1-older.prof)
endif()

set_timeouts(180)
