add_subdirectory(model)

add_executable(test-syncscope-pacing pacing.c)
target_link_libraries(test-syncscope-pacing PRIVATE syncscope_profiler sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/pacing COMMAND test-syncscope-pacing)

add_executable(test-syncscope-order order.c)
target_link_libraries(test-syncscope-order PRIVATE syncscope_order sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/order COMMAND test-syncscope-order)

add_executable(test-syncscope-proc proc.c)
target_link_libraries(test-syncscope-proc PRIVATE syncscope_record sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/proc COMMAND test-syncscope-proc)

function(add_check name)
  add_test(NAME syncscope/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-${name} ${ARGN})
endfunction()

# This one reads stored profiles only, so it also runs under the sanitizers.
add_check(report $<TARGET_FILE:syncscope>)

if(TARGET syncscope-agent)
  add_subdirectory(subject)
  add_subdirectory(transparent)
  foreach(name blame stacks symbols processes transparent command-line)
    add_check(${name} ${PROJECT_BINARY_DIR})
  endforeach()
endif()
# These need other programs, and are slow.
if(TARGET syncscope-agent AND CMAKE_BUILD_TYPE STREQUAL RelWithDebInfo)
  add_subdirectory(bugs)
  add_subdirectory(faults)
  add_subdirectory(hangs)
  foreach(name findings explanations verdicts servers bugs replays)
    add_check(${name} ${PROJECT_BINARY_DIR})
  endforeach()
  add_check(programs ${PROJECT_BINARY_DIR})
  add_test(NAME runtime/reports
           COMMAND ${PROJECT_SOURCE_DIR}/tests/runtime/check-reports ${PROJECT_BINARY_DIR})
  add_check(page $<TARGET_FILE:syncscope> ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/version-1.prof
            ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/version-1-older.prof)
endif()

set_timeouts(180)
