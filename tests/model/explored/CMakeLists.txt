set(sources ${libsync_sources} ${libsync_linux_sources})
list(REMOVE_ITEM sources exports.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
list(TRANSFORM scenarios PREPEND ../ OUTPUT_VARIABLE scenario_sources)
# The annotations would order each unlock before the next lock, whatever the atomics do.
set(options -O1 -DMODEL_IS_EXPLORED -DSYNC_NO_AUTO_MEMBARRIER -DSYNC_NO_TSAN_ANNOTATIONS
            -include ${CMAKE_CURRENT_SOURCE_DIR}/orders.h)
set(wraps sync_spin_for_lock sync_block_spin sync_platform_now sync_platform_has_one_cpu
          sync_platform_sleep sync_platform_membarrier sync_membarrier_rate_admit sync_membarrier_rate_repay
          sync_platform_process_id sync_streak_earns_bias sync_streak_admit_bias)
list(TRANSFORM wraps PREPEND -Wl,--wrap=)

add_library(explored_objects OBJECT directed.c main.c orders.c runtime.c steps.c ../spins.c ${scenario_sources} ${sources})
target_include_directories(explored_objects PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(explored_objects PRIVATE ${options})
target_link_libraries(explored_objects PUBLIC libsync::explore)
add_executable(sync-explored)
target_link_libraries(sync-explored PRIVATE explored_objects ${wraps})

add_test(NAME explored/scenarios
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-scenarios ${PROJECT_BINARY_DIR})
# Relacy does not run these, so they get a larger sample.
add_test(NAME explored/runtime
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-scenarios ${PROJECT_BINARY_DIR} 500 ^runtime-)
add_test(NAME explored/orders COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-orders ${PROJECT_BINARY_DIR})
add_test(NAME explored/orders-can-fail
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-orders-can-fail ${PROJECT_BINARY_DIR})
set_timeouts(300)
