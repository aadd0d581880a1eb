# The programs of check-deep. The benchmark uses reorder.c, safe_stack.c and two_stage.c.
add_compile_options(-O1 -g)
add_compile_definitions(_GNU_SOURCE)

foreach(name late_wake stacks two_stage)
  add_executable(deep-${name} ${name}.c)
  target_link_libraries(deep-${name} PRIVATE Threads::Threads)
endforeach()

foreach(name chosen_stores heartbeat long_race one_order reorder safe_stack two_stage)
  add_executable(deep-${name}-instrumented ${name}.c)
  target_link_libraries(deep-${name}-instrumented PRIVATE libsync::explore Threads::Threads)
endforeach()
