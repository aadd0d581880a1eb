set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
# The agents rely on symbol versions, on --wrap and on the frames of their wrappers, which link-time
# optimization does not keep.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_compile_options(-fno-lto)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tools)
find_package(ZLIB REQUIRED)
pkg_check_modules(URCU REQUIRED IMPORTED_TARGET liburcu-bp)

add_library(syncscope_model STATIC
  base/arena.c model/decode.c model/encode.c model/kinds.c model/merge.c model/profile.c
  model/timeline.c base/proc.c base/table.c)
target_include_directories(syncscope_model PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(syncscope_model PUBLIC libsync::sync_static)

add_library(syncscope_file STATIC base/replace_file.c model/file.c)
target_link_libraries(syncscope_file PUBLIC syncscope_model PRIVATE ZLIB::ZLIB)

# The parts of the agents that are not interposition. sync-stress and the tests link them too.
add_library(syncscope_stacks STATIC
  agent/dynamic_symbols.c agent/export.c agent/fiber_map.c agent/guard.c agent/intern.c
  agent/logical.c agent/modules.c agent/registry.c agent/sandbox.c agent/stack.c
  agent/stack_bounds.c agent/tail_call.c agent/unwind_cache.c)
target_link_libraries(syncscope_stacks PUBLIC syncscope_model)

set(profiler abseil aggregate aliases contention event_log events fibers hold_timer locks own_memory
  python recognize record_table release_filter releases relock retry sampler skip thread_clock
  threads tree waits)
list(TRANSFORM profiler REPLACE ".+" "agent/profile/\\0.c")
add_library(syncscope_profiler STATIC ${profiler})
target_link_libraries(syncscope_profiler PUBLIC syncscope_analysis syncscope_stacks PRIVATE PkgConfig::URCU)

add_library(syncscope_analysis STATIC
  analysis/all_blocked.c analysis/blame.c analysis/deadlock.c analysis/knots.c
  analysis/parked.c analysis/python_layout.c analysis/wait_graph.c model/thread_snapshot.c)
target_link_libraries(syncscope_analysis PUBLIC syncscope_model)

add_library(syncscope_order STATIC
  agent/check/cycle.c agent/check/edges.c agent/check/levels.c agent/check/objects.c
  agent/check/order.c agent/check/serial.c)
target_link_libraries(syncscope_order PUBLIC syncscope_model)

# The libraries from here to the executable are the command's. They call malloc, and exit if it
# fails, so no agent may link them.
add_library(syncscope_results STATIC
  model/alloc.c model/finding.c model/finding_kinds.c model/frame_origin.c model/futex_signs.c
  model/report.c)
target_link_libraries(syncscope_results PUBLIC syncscope_model)

include(analysis/libsync_functions.cmake)
add_library(syncscope_aggregate STATIC
  analysis/aggregate.c analysis/call_tree.c analysis/futex_use.c analysis/holder_facts.c
  analysis/holder_groups.c analysis/libsync_frames.c analysis/naming.c analysis/rank.c analysis/spans.c)
target_include_directories(syncscope_aggregate SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(syncscope_aggregate PUBLIC syncscope_results PRIVATE syncscope_trace)

add_library(syncscope_trace STATIC
  analysis/trace/causes.c analysis/trace/gains.c analysis/trace/history.c
  analysis/trace/simulation.c analysis/trace/workload.c)
target_link_libraries(syncscope_trace PUBLIC syncscope_results)

add_subdirectory(report)

pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
find_library(IBERTY_LIBRARY iberty REQUIRED)
add_library(syncscope_symbols STATIC host/debug_files.c host/source.c host/symbols.c)
target_link_libraries(syncscope_symbols
  PUBLIC syncscope_results PkgConfig::LIBDW PRIVATE sync_support ${IBERTY_LIBRARY})

add_library(syncscope_findings STATIC
  host/finding_decode.c host/findings.c host/signature.c host/suppress.c)
target_link_libraries(syncscope_findings
  PUBLIC syncscope_report PRIVATE syncscope_aggregate syncscope_symbols sync_support)

# The build tree has the installed layout, so one relative path finds the agent in both.
set(agent_folder ${CMAKE_INSTALL_LIBDIR}/syncscope)
file(RELATIVE_PATH agent_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/syncscope)
cmake_path(SET built_agent_folder NORMALIZE ${PROJECT_BINARY_DIR}/bin/${agent_from_bindir})

set(inspector activity calls checked child_waits command core diagnose explain fibers file_lock_waits glibc_waits
  hangs holders infer library_waits libsync_copy libsync_waits live look memory modules names neighbours overview
  pipe_waits python python_objects python_waits references sample target unwind waits watch x86_64)
list(TRANSFORM inspector REPLACE ".+" "host/inspect/\\0.c")

set(recorder command lasting_holders process_trace processors recording sampler sampling_plan
  task_stack watched)
list(TRANSFORM recorder REPLACE ".+" "host/profile/\\0.c")

add_executable(syncscope ${inspector} ${recorder}
  cli/check.c cli/explore.c cli/inspect.c cli/main.c cli/options.c cli/profile.c cli/report.c
  host/attachable.c host/blocked.c host/check.c host/children.c host/coverage.c host/descendants.c
  host/corpus.c host/dpor.c host/event_loop.c host/explore.c
  host/files.c host/foreground.c host/hang_detector.c
  host/json_file.c host/mailboxes.c host/process_state.c host/procfs.c
  host/receiver.c host/replay.c host/report.c host/schedule.c host/schedule_file.c
  host/search.c host/shrink.c host/signal_relay.c host/spawn.c host/supervisor.c host/watchdog.c
  host/worker.c
  host/build_report.c)
target_link_libraries(syncscope PRIVATE syncscope_aggregate syncscope_analysis syncscope_file
  syncscope_findings syncscope_report syncscope_symbols syncscope_trace sync_support ZLIB::ZLIB)
target_compile_definitions(syncscope PRIVATE
  SYNCSCOPE_VERSION="${PROJECT_VERSION}" AGENTS_FROM_BINDIR="${agent_from_bindir}")
set_target_properties(syncscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_executable(libsync::syncscope ALIAS syncscope)
install(TARGETS syncscope EXPORT libsync-tools-targets)
install(FILES syncscope.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES syncscope.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME syncscope)
install(EXPORT libsync-tools-targets NAMESPACE libsync:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/libsync)

# A sanitizer's runtime cannot be preloaded into a program that was built without it.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  return()
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(oldest_version OLDEST_VERSION="GLIBC_2.2.5")
endif()

# The wrappers are compiled once for each agent, with the inline event handlers of the consumer in
# that folder of agent/. See agent/inline_events.h.
function(add_agent name consumer)
  add_library(${name} MODULE ${ARGN}
    agent/attach.c agent/bypass.c agent/channel.c agent/collector.c
    agent/fork.c agent/glibc.c
    agent/process.c agent/real.c agent/signal_deferral.c agent/signals.c agent/unwind_tables.c
    agent/wrap/barrier.c agent/wrap/condvar.c agent/wrap/dlclose.c agent/wrap/exec.c agent/wrap/exit.c
    agent/wrap/libsync.c agent/wrap/mutex.c agent/wrap/once.c agent/wrap/rwlock.c agent/wrap/semaphore.c
    agent/wrap/single_threaded.c agent/wrap/spinlock.c agent/wrap/syscall.c agent/wrap/thread.c
    agent/wrap/unobserved.c agent/wrap/wait.c
    # The agent's own locks must not be the program's.
    ${PROJECT_SOURCE_DIR}/src/copies/alone.c)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/copies/alone.c
    PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${name} PRIVATE EVENT_HANDLERS="agent/${consumer}/handlers.h")
  if(agent/wrap/lifetime.c IN_LIST ARGN)
    target_compile_definitions(${name} PRIVATE WRAPS_LIFETIMES)
  endif()
  # Unoptimized, a wrapper would not pass a call on by a jump.
  target_compile_options(${name} PRIVATE -O2 -U_FORTIFY_SOURCE)
  target_link_options(${name} PRIVATE
    -static-libgcc LINKER:-z,now,-z,defs,-z,nodelete,--exclude-libs,ALL,-Bsymbolic-functions
    LINKER:--wrap=sync_preloaded_observer,--wrap=_Unwind_Find_FDE,--wrap=dl_iterate_phdr)
  if(oldest_version)
    target_compile_definitions(${name} PRIVATE ${oldest_version})
    target_link_options(${name} PRIVATE
      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/agent/wrap/versions.map)
  endif()
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${built_agent_folder})
  add_dependencies(syncscope ${name})
  install(TARGETS ${name} DESTINATION ${agent_folder})
endfunction()

add_executable(signal-witness host/signal_witness.c)
target_include_directories(signal-witness PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${built_agent_folder})
add_dependencies(syncscope signal-witness)
install(TARGETS signal-witness DESTINATION ${agent_folder})

add_agent(syncscope-agent profile agent/foreign_symbols.c agent/profile/consumer.c
  agent/profile/lock_sites.c agent/profile/openmp.c agent/wrap/prctl.c)
target_link_libraries(syncscope-agent PRIVATE syncscope_profiler)

add_library(syncscope_checker OBJECT
  agent/check/blocked_process.c agent/check/call_sites.c agent/check/capture.c agent/check/chains.c
  agent/check/checker.c agent/check/confirm.c agent/check/crash.c agent/check/destroyed_mutexes.c
  agent/check/destruction.c agent/check/emit.c agent/check/hang_findings.c agent/check/holds.c
  agent/check/locking.c agent/check/long_waits.c agent/check/misuse.c agent/check/order_findings.c
  agent/check/repeats.c agent/check/second_thread.c agent/check/tasks.c
  agent/check/thread_lifecycle.c agent/check/threads.c agent/check/timers.c agent/check/waiters.c
  agent/check/waiting.c agent/check/watchdog.c agent/check/fibers.c)
target_compile_options(syncscope_checker PRIVATE -O2 -U_FORTIFY_SOURCE)
target_compile_definitions(syncscope_checker PRIVATE ${oldest_version})
target_link_libraries(syncscope_checker PUBLIC syncscope_analysis syncscope_order syncscope_stacks)

set(lifetime_wrappers agent/wrap/lifetime.c agent/wrap/memory.c)

add_agent(syncscope-check-agent check ${lifetime_wrappers} agent/check/consumer.c
  agent/check/alarms.c agent/check/foreign_locks.c agent/foreign_symbols.c agent/check/layout.c)
target_link_libraries(syncscope-check-agent PRIVATE syncscope_checker)

include(agent/explore/strategies.cmake)
add_agent(syncscope-explore-agent explore ${lifetime_wrappers} ${strategies}
  agent/explore/allocation.c agent/explore/choice.c agent/explore/consumer.c
  agent/explore/control_block.c agent/explore/descriptors.c agent/explore/ending.c
  agent/explore/exhaustive.c agent/explore/loops.c agent/explore/signal_delivery.c
  agent/explore/repetition.c agent/explore/state_hash.c
  agent/explore/fork_server.c agent/explore/handoff.c agent/explore/happens_before.c
  agent/explore/hooks.c agent/explore/instrumented_code.c agent/explore/library_calls.c
  agent/explore/missing_order.c agent/explore/plan.c agent/explore/polling.c agent/explore/races.c
  agent/explore/scheduler.c agent/explore/shadow.c agent/explore/sim_affinity.c
  agent/explore/sim_barrier.c agent/explore/sim_condvar.c agent/explore/sim_futex.c
  agent/explore/sim_heap.c agent/explore/sim_join.c agent/explore/sim_locks.c
  agent/explore/sim_poll.c agent/explore/sim_signals.c
  agent/explore/sim_random.c agent/explore/sim_semaphore.c agent/explore/sim_syscall.c
  agent/explore/sim_threads.c agent/explore/sim_time.c agent/explore/sim_timerfd.c
  agent/explore/sim_transfer.c agent/explore/spins.c agent/explore/static_calls.c
  agent/explore/store_buffer.c agent/explore/store_history.c
  agent/explore/stubs.c agent/explore/thread_table.c agent/explore/trace.c
  agent/explore/uninstrumented.c agent/explore/vector_clock.c agent/explore/virtual_time.c
  agent/explore/virtual_timers.c agent/explore/wait_condition.c
  agent/explore/heap_blocks.c agent/explore/libsync_waits.c)
target_compile_definitions(syncscope-explore-agent PRIVATE SIMULATION="agent/explore/simulated.h")
target_link_libraries(syncscope-explore-agent PRIVATE syncscope_checker)

add_library(syncscope-explore SHARED
  agent/explore/annotations.c agent/explore/checked_strings.c agent/explore/runtime.c)
target_link_libraries(syncscope-explore PRIVATE atomic) # for 16 bytes
target_include_directories(syncscope-explore PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(syncscope-explore PRIVATE -O2)
# Whoever links it is instrumented, and is not linked with TSan's own runtime. With link-time
# optimization gcc would instrument only at the link, which does not have that option.
target_compile_options(syncscope-explore INTERFACE -fsanitize=thread -fno-lto $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
set_target_properties(syncscope-explore PROPERTIES SOVERSION 0 EXPORT_NAME explore)
add_library(libsync::explore ALIAS syncscope-explore)
install(TARGETS syncscope-explore EXPORT libsync-tools-targets LIBRARY NAMELINK_SKIP)

# What -lsyncscope-explore finds is a linker script, which adds agent/explore/needed.c.
add_library(syncscope_needed OBJECT agent/explore/needed.c)
set(script ${CMAKE_CURRENT_BINARY_DIR}/script/libsyncscope-explore.so)
file(GENERATE OUTPUT ${script}
     CONTENT "INPUT(syncscope/explore-needed.o $<TARGET_SONAME_FILE_NAME:syncscope-explore>)\n")
install(FILES ${script} TYPE LIB)
install(FILES $<TARGET_OBJECTS:syncscope_needed> DESTINATION ${agent_folder} RENAME explore-needed.o)
