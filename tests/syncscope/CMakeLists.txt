# syncscope's tests: unit tests first, then the check-* scripts, which run the command itself.
add_subdirectory(model)

function(add_tool_unit_test name source)
  add_executable(test-syncscope-${name} ${source})
  target_link_libraries(test-syncscope-${name} PRIVATE ${ARGN} PkgConfig::CMOCKA)
  add_test(NAME syncscope/${name} COMMAND test-syncscope-${name})
endfunction()

add_tool_unit_test(blame-arithmetic blame_arithmetic.c syncscope_analysis)
add_tool_unit_test(registry registry.c syncscope_stacks sync_support)
add_tool_unit_test(sampler sampler.c syncscope_profiler sync_support)
add_tool_unit_test(order order.c syncscope_order sync_support)
# It must link no code of the agent.
add_tool_unit_test(analysis analysis.c syncscope_analysis sync_support)
add_tool_unit_test(trace trace.c syncscope_trace sync_support)
add_tool_unit_test(sampling-plan sampling_plan.c syncscope_model sync_support)
target_sources(test-syncscope-sampling-plan PRIVATE
               ${PROJECT_SOURCE_DIR}/tools/syncscope/host/profile/sampling_plan.c)
add_tool_unit_test(proc proc.c syncscope_model sync_support)
add_tool_unit_test(processors processors.c syncscope_model sync_support)
target_sources(test-syncscope-processors PRIVATE
               ${PROJECT_SOURCE_DIR}/tools/syncscope/host/profile/processors.c)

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
  add_subdirectory(deep)
  add_subdirectory(exhaustive)
  add_subdirectory(faults)
  add_subdirectory(hangs)
  add_subdirectory(weak)
  set(scheduler ${PROJECT_SOURCE_DIR}/examples/fibers)
  add_library(fiber_scheduler STATIC ${scheduler}/context.c ${scheduler}/scheduler.c ${scheduler}/timers.c)
  target_include_directories(fiber_scheduler PUBLIC ${scheduler} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  add_executable(fibers fibers.c)
  target_compile_definitions(fibers PRIVATE SYNC_CHECKED)
  target_link_libraries(fibers PRIVATE fiber_scheduler libsync::sync)
  foreach(name findings explanations verdicts bugs deep litmus races libsync-hangs exhaustive fibers)
    add_check(${name} ${PROJECT_BINARY_DIR})
  endforeach()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_subdirectory(stuck)
    add_executable(holds known/holds.c)
    target_link_libraries(holds PRIVATE sync_support)
    foreach(name holds stuck inspect inspect-fibers timeout)
      add_check(${name} ${PROJECT_BINARY_DIR})
    endforeach()
    add_extended_test(syncscope/inspect-fibers-limit ${CMAKE_CURRENT_SOURCE_DIR}/check-inspect-fibers
                      ${PROJECT_BINARY_DIR} limit)
    add_extended_check(cores ${PROJECT_BINARY_DIR})     # needs gcore
    add_extended_check(languages ${PROJECT_BINARY_DIR}) # needs Python, Rust, Abseil and GLib
    add_extended_check(known-answers ${PROJECT_BINARY_DIR}) # needs the same
    add_extended_check(recipes ${PROJECT_BINARY_DIR})   # needs Rust, GoogleTest, libuv and GLib
    add_extended_check(healthy ${PROJECT_BINARY_DIR})   # needs memcached, Redis, Java and Python
  endif()
  if(TARGET sync_pthread)
    add_check(bypass ${PROJECT_BINARY_DIR})
  endif()
  add_test(NAME runtime/reports
           COMMAND ${PROJECT_SOURCE_DIR}/tests/runtime/check-reports ${PROJECT_BINARY_DIR})

  add_extended_check(brute-force ${PROJECT_BINARY_DIR}) # needs Python
  add_extended_check(replays ${PROJECT_BINARY_DIR})  # needs clang and gdb
  add_extended_check(servers ${PROJECT_BINARY_DIR})  # needs Redis, memcached and other programs
  add_extended_check(programs ${PROJECT_BINARY_DIR}) # needs Go, memcached and pigz
  add_extended_check(page ${PROJECT_BINARY_DIR})     # needs Chromium
  add_extended_check(perfetto ${PROJECT_BINARY_DIR}) # needs Chromium and Python
endif()

set_timeouts(180)
