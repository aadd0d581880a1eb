# The conformance suite of libsync-pthread.so. Each subject runs on glibc, with the library
# preloaded, with it preloaded but without membarrier, and with it linked.
add_library(pthread_harness STATIC harness/cases.c harness/objects.c harness/threads.c)
target_link_libraries(pthread_harness PUBLIC sync_support PkgConfig::CMOCKA ${CMAKE_DL_LIBS})

set(preload $<TARGET_FILE:sync_pthread>)

# Usage: add_run(NAME TARGET IMPLEMENTATION [VARIABLE=VALUE]...)
function(add_run name target implementation)
  add_test(NAME pthread/${name} COMMAND ${target} ${implementation})
  set_tests_properties(pthread/${name} PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()

# Usage: add_subject(SOURCE [LIBRARY]...)
function(add_subject source)
  cmake_path(GET source STEM subject)
  set(target test-pthread-${subject})
  add_library(${target}-objects OBJECT ${source})
  target_link_libraries(${target}-objects PUBLIC pthread_harness ${ARGN})
  add_executable(${target})
  add_executable(${target}-linked)
  target_link_libraries(${target} PRIVATE ${target}-objects)
  target_link_libraries(${target}-linked PRIVATE ${target}-objects libsync::sync_pthread)

  add_run(${subject}-glibc ${target} glibc)
  add_run(${subject}-preload ${target} libsync LD_PRELOAD=${preload})
  add_run(${subject}-fenced ${target} libsync LD_PRELOAD=${preload} LIBSYNC_MEMBARRIER=0)
  add_run(${subject}-linked ${target}-linked libsync)
endfunction()

foreach(subject mutex streaks cond rwlock semaphore barrier c11 timeouts cancellation signals memory
                fork processes robust priority versions allocation loader fake_clock)
  add_subject(${subject}.c)
endforeach()
add_subject(cxx.cc)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subject(instructions.c)
  # It tries every pair of instructions, which takes many minutes in an unoptimized library.
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    add_subject(stepping.c)
  endif()
endif()

add_executable(test-pthread-peer peer.c)
target_link_libraries(test-pthread-peer PRIVATE pthread_harness)
target_compile_definitions(test-pthread-processes-objects PRIVATE
  PEER_PATH="$<TARGET_FILE:test-pthread-peer>")
add_dependencies(test-pthread-processes-objects test-pthread-peer)

add_library(test-pthread-plugin MODULE plugin.c)
target_compile_definitions(test-pthread-loader-objects PRIVATE
  PLUGIN_PATH="$<TARGET_FILE:test-pthread-plugin>")
add_dependencies(test-pthread-loader-objects test-pthread-plugin)
set_target_properties(test-pthread-loader test-pthread-loader-linked PROPERTIES ENABLE_EXPORTS ON)

# One arena and no caches make the threads contend. Its background thread waits on a condvar.
set(jemalloc libjemalloc.so.2)
set(contended MALLOC_CONF=narenas:1,tcache:false,background_thread:true)
add_executable(test-pthread-jemalloc jemalloc.c)
target_link_libraries(test-pthread-jemalloc PRIVATE pthread_harness)
add_run(jemalloc-glibc test-pthread-jemalloc glibc ${contended} LD_PRELOAD=${jemalloc})
add_run(jemalloc-first test-pthread-jemalloc libsync ${contended} LD_PRELOAD=${jemalloc}:${preload})
add_run(jemalloc-last test-pthread-jemalloc libsync ${contended} LD_PRELOAD=${preload}:${jemalloc})

add_test(NAME pthread/symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-symbols ${preload})

# A run must fail if it is not testing the implementation that it names.
add_run(detects-missing-preload test-pthread-c11 libsync)
add_run(detects-stray-preload test-pthread-c11 glibc LD_PRELOAD=${preload})
set_tests_properties(pthread/detects-missing-preload pthread/detects-stray-preload PROPERTIES
  PASS_REGULAR_EXPRESSION "pthread_mutex_lock is not that of")

add_extended_test(pthread/programs ${CMAKE_CURRENT_SOURCE_DIR}/check-programs ${preload})
add_extended_test(pthread/boehm ${CMAKE_CURRENT_SOURCE_DIR}/check-boehm ${preload} ${CMAKE_C_COMPILER}
                  $<TARGET_FILE:pthread_harness> $<TARGET_FILE:sync_support>)

set_timeouts(120)
