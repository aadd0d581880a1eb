# scenarios/copies.c embeds a module that has a copy of libsync to itself.
function(add_copies_scenario name)
  set(module ${name}-module)
  add_library(${module} MODULE primitives.c)
  target_include_directories(${module} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${module} PRIVATE libsync::sync_static)
  target_link_options(${module} PRIVATE LINKER:-Bsymbolic)

  # OBJECT_DEPENDS takes no generator expression, so the module is copied to a fixed path.
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${module}.image)
  add_custom_command(OUTPUT ${image} DEPENDS ${module} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${module}> ${image})
  configure_file(module.c.in ${image}.c @ONLY)
  set_source_files_properties(${image}.c PROPERTIES OBJECT_DEPENDS ${image} COMPILE_OPTIONS -fno-lto)
  target_sources(${name} PRIVATE scenarios/copies.c ${image}.c)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

# libsync-pthread's own files are compiled in under their private names, so that a sanitizer judges
# their atomics and does not intercept their calls. They run on the program's copy of libsync, whose
# waiters the watchdog can list.
function(add_pthread_scenarios name)
  set(sources ${sync_pthread_sources})
  list(FILTER sources INCLUDE REGEX "/src/pthread/[^/]+$")
  set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS SYNC_PTHREAD_NO_EXPORTS)
  target_sources(${name} PRIVATE ${sources} locks/pthread.c scenarios/cancel.c scenarios/pthread.c)
  target_compile_definitions(${name} PRIVATE STRESS_PTHREAD)
endfunction()

function(add_stress_program name)
  add_executable(${name}
    main.c primitives.c registry.c report.c runner.c watchdog.c workers.c
    locks/broken.c locks/mutex.c locks/real.c scenarios/barrier.c scenarios/bias.c
    scenarios/churn.c scenarios/condvar.c scenarios/counting.c scenarios/embedding.c
    scenarios/exclusion.c scenarios/lifetime.c scenarios/parking.c scenarios/runtime.c
    scenarios/rwlock.c scenarios/slots.c scenarios/waiting.c)
  if(WIN32)
    target_sources(${name} PRIVATE trial_windows.c)
    target_link_options(${name} PRIVATE -static) # so that it needs no DLL of MinGW's
  else()
    target_sources(${name} PRIVATE trial_posix.c scenarios/process.c)
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    target_sources(${name} PRIVATE thread_state.c scenarios/priority.c scenarios/stopped.c)
  endif()
  target_link_libraries(${name} PRIVATE sync_support libsync::sync_static)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  if(LIBSYNC_BACKEND MATCHES "posix|windows")
    target_compile_definitions(${name} PRIVATE STRESS_NO_FUTEX)
  endif()
  if(LIBSYNC_STRESS_MINIMAL)
    target_compile_definitions(${name} PRIVATE STRESS_MINIMAL)
    return()
  endif()

  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
  pkg_check_modules(JEMALLOC REQUIRED jemalloc)
  target_sources(${name} PRIVATE json.c scenarios/allocator.c scenarios/fibers.c scenarios/sandbox.c)
  foreach(file context scheduler timers)
    target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples/fibers/${file}.c)
  endforeach()
  target_link_libraries(${name} PRIVATE PkgConfig::JANSSON ${JEMALLOC_LINK_LIBRARIES})
  target_include_directories(${name} SYSTEM PRIVATE ${JEMALLOC_INCLUDE_DIRS})
  add_copies_scenario(${name})
  if(TARGET sync_pthread)
    add_pthread_scenarios(${name})
  endif()
  if(TARGET syncscope)
    target_sources(${name} PRIVATE scenarios/profiler.c)
    target_compile_definitions(${name} PRIVATE STRESS_PROFILER)
    target_link_libraries(${name} PRIVATE syncscope_profiler)
  endif()
endfunction()

add_stress_program(sync-stress)
install(TARGETS sync-stress COMPONENT tools)
install(FILES sync-stress.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT tools)

# TSan believes the annotations, which could hide a missing acquire or release in the lock itself.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=thread")
  add_stress_program(sync-stress-bare)
  target_compile_definitions(sync-stress-bare PRIVATE SYNC_NO_TSAN_ANNOTATIONS)
  if(TARGET sync-stress-bare-module)
    target_compile_definitions(sync-stress-bare-module PRIVATE SYNC_NO_TSAN_ANNOTATIONS)
  endif()
endif()
