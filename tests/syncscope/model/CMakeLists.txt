foreach(name arena format merge file)
  set(target test-syncscope-${name})
  add_executable(${target} ${name}.c common.c)
  target_link_libraries(${target} PRIVATE syncscope_file sync_support PkgConfig::CMOCKA)
  target_link_options(${target} PRIVATE LINKER:--wrap=arena_allocate,--wrap=arena_free)
  add_test(NAME syncscope/${name} COMMAND ${target})
endforeach()

add_executable(test-syncscope-finding finding.c)
target_link_libraries(test-syncscope-finding
  PRIVATE syncscope_findings syncscope_aggregate sync_support PkgConfig::CMOCKA)
add_test(NAME syncscope/finding COMMAND test-syncscope-finding $<TARGET_FILE:syncscope>)

# scripts/fuzz links it. It is here so that every build compiles it, and scripts/lint sees it.
add_library(test-syncscope-fuzz OBJECT fuzz.c)
target_link_libraries(test-syncscope-fuzz PRIVATE syncscope_file)

set_timeouts(120)
