# The tests for a system other than Linux with a recent glibc. They need only a C compiler.
add_executable(test-ports-shared shared.c)
target_link_libraries(test-ports-shared PRIVATE sync_support libsync::sync)
add_test(NAME ports/shared COMMAND test-ports-shared)
if(WIN32)
  target_link_options(test-ports-shared PRIVATE -static)
  add_custom_command(TARGET test-ports-shared POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:sync> ${CMAKE_CURRENT_BINARY_DIR})
endif()

if(WIN32 AND CMAKE_CROSSCOMPILING AND LIBSYNC_INSTALL)
  add_test(NAME ports/windows-install
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-windows-install ${PROJECT_BINARY_DIR}
                   ${CMAKE_C_COMPILER} ${CMAKE_OBJDUMP} ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()

if(LIBSYNC_BUILD_TOOLS)
  add_test(NAME stress/scenarios COMMAND sync-stress --seconds 0.1 --seed 1)
  add_test(NAME stress/self-test COMMAND sync-stress --self-test --seed 1)
endif()

# The harness needs the linker's --wrap, and knows only these two systems.
if(WIN32 OR CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_library(ports_cmocka STATIC cmocka.c)
  target_include_directories(ports_cmocka PUBLIC . $<$<BOOL:${WIN32}>:${CMAKE_CURRENT_SOURCE_DIR}/windows>)
  target_link_libraries(ports_cmocka PUBLIC sync_support)
  add_harness(ports_cmocka)
  # The tests are not the product, and compile several times faster so.
  target_compile_options(test_harness PUBLIC -O0 -g0 -Wno-conversion -Wno-shadow)

  foreach(name platform/deadline parkinglot/calls parkinglot/queues atomicwait/calls atomicwait/any
               microlock/calls microlock/bitlock primitives/barrier primitives/checked
               primitives/condvar primitives/latch primitives/mutex primitives/once
               primitives/rwlock primitives/semaphore embedding/hooks embedding/observers)
    add_unit_test(${name} ../${name}.c)
  endforeach()
  add_unit_test(microlock/checked ../microlock/checked.c ../microlock/unchecked.c)
  foreach(name safepoint frames unwind)
    add_unit_test(runtime/${name} ../runtime/${name}.c ../runtime/mutator.c)
  endforeach()
endif()
if(WIN32)
  target_link_options(test_harness PUBLIC -static)
  add_unit_test(ports/windows windows.c)
endif()

set_timeouts(120)
