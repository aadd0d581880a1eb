# The tests of the library, and of everything but syncscope. See functions.cmake for how to add one.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_harness(PkgConfig::CMOCKA)

add_unit_test(platform/deadline platform/deadline.c)
add_unit_test(parkinglot/calls parkinglot/calls.c)
add_unit_test(parkinglot/queues parkinglot/queues.c)
add_unit_test(parkinglot/parker parkinglot/parker.c)
if(CMAKE_BUILD_TYPE STREQUAL Debug OR CMAKE_C_FLAGS MATCHES "-fsanitize=")
  add_unit_test(parkinglot/assertions parkinglot/assertions.c)
endif()
add_unit_test(atomicwait/calls atomicwait/calls.c)
add_unit_test(microlock/calls microlock/calls.c)
add_unit_test(microlock/fairness microlock/fairness.c)
add_unit_test(microlock/bitlock microlock/bitlock.c)
add_unit_test(microlock/checked microlock/checked.c microlock/unchecked.c)
foreach(name primitives/condvar primitives/rwlock primitives/once primitives/semaphore
             primitives/mutex primitives/barrier primitives/latch primitives/checked
             atomicwait/any embedding/hooks embedding/observers)
  add_unit_test(${name} ${name}.c)
endforeach()
foreach(name safepoint frames unwind)
  add_unit_test(runtime/${name} runtime/${name}.c runtime/mutator.c)
endforeach()
add_unit_test(process/fork process/fork.c)
add_unit_test(process/stopped process/stopped.c)
add_unit_test(process/lifetime process/lifetime.c)
# Only libsync-pthread.so allows a wait to be abandoned, and it always has the Linux back end. TSan
# cannot follow a thread that never returns from a lock call.
if(LIBSYNC_BACKEND STREQUAL linux AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize=thread")
  add_unit_test(process/abandon process/abandon.c)
endif()

# These test the futex and membarrier system calls, which only the Linux back end makes.
if(LIBSYNC_BACKEND STREQUAL linux)
  add_unit_test(platform/sandbox platform/sandbox.c)
  add_unit_test(platform/gvisor platform/gvisor.c)
  target_link_options(test-platform-gvisor PRIVATE LINKER:--wrap=syscall)
  add_unit_test(parkinglot/slots parkinglot/slots.c)
  add_unit_test(microlock/bias microlock/bias.c)
endif()

add_executable(test-package-cxx package/cxx.cc)
target_link_libraries(test-package-cxx PRIVATE libsync::sync PkgConfig::CMOCKA)
target_compile_features(test-package-cxx PRIVATE cxx_std_20)
add_test(NAME package/cxx COMMAND test-package-cxx)

# These run a second time with membarrier turned off, so that the library uses ordinary fences.
foreach(name microlock/calls microlock/bitlock atomicwait/calls atomicwait/any primitives/rwlock
             primitives/mutex process/stopped)
  string(REPLACE "/" "-" target test-${name})
  add_test(NAME ${name}-fenced COMMAND ${target})
  set_tests_properties(${name}-fenced PROPERTIES ENVIRONMENT LIBSYNC_MEMBARRIER=0)
endforeach()

# Several copies of the library in one process: in plugins, and perhaps in the program that loads them.
foreach(plugin shared static other_static other_version)
  add_library(plugin_${plugin} MODULE process/plugin.c)
  target_link_libraries(plugin_${plugin} PRIVATE
    $<IF:$<STREQUAL:${plugin},shared>,libsync::sync,libsync::sync_static>)
  list(APPEND plugins $<TARGET_FILE:plugin_${plugin}>)
endforeach()
target_sources(plugin_other_version PRIVATE ${PROJECT_SOURCE_DIR}/src/copies/election.c)
target_include_directories(plugin_other_version PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(plugin_other_version PRIVATE SYNC_COPY_VERSION=99 SYNC_IMPL_BUILD_STATIC)
set_target_properties(plugin_other_version PROPERTIES C_VISIBILITY_PRESET hidden)

foreach(host none sync sync_static)
  set(target test-process-copies-${host})
  add_executable(${target} process/copies.c)
  target_link_libraries(${target} PRIVATE sync_support PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
  target_compile_definitions(${target} PRIVATE HOST_HAS_COPY=$<NOT:$<STREQUAL:${host},none>>)
  if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
    target_compile_definitions(${target} PRIVATE IS_SANITIZED)
  endif()
  if(TARGET ${host})
    target_sources(${target} PRIVATE process/plugin.c)
    target_link_libraries(${target} PRIVATE ${host})
  endif()
  add_test(NAME process/copies-${host} COMMAND ${target} ${plugins})
endforeach()

if(LIBSYNC_BUILD_TOOLS)
  add_test(NAME stress/scenarios COMMAND sync-stress --seconds 0.2 --seed 1)
  add_test(NAME stress/self-test COMMAND sync-stress --self-test --seed 1)
  if(TARGET sync-stress-bare)
    add_test(NAME stress/scenarios-bare COMMAND sync-stress-bare --seconds 0.2 --seed 1)
    add_test(NAME stress/self-test-bare COMMAND sync-stress-bare --self-test --seed 1)
  endif()
endif()

if(TARGET syncscope)
  add_subdirectory(syncscope)
endif()

# The remaining tests do not run under a sanitizer. They replace malloc or the scheduler, or they
# compile programs with options of their own.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
  add_unit_test(process/malloc process/malloc.c)
  if(TARGET sync_pthread)
    add_subdirectory(pthread)
  endif()
endif()
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=" AND LIBSYNC_BACKEND STREQUAL linux)
  # The model check is always compiled with optimization, so a Debug build would only repeat it.
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    add_extended_subdirectory(model)
  endif()

  if(TARGET example-boost-fiber AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    find_package(Boost CONFIG REQUIRED COMPONENTS fiber)
    add_executable(test-parkinglot-boost parkinglot/boost.cc)
    target_include_directories(test-parkinglot-boost PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(test-parkinglot-boost PRIVATE -O0 -g0) # it compiles faster so
    target_link_libraries(test-parkinglot-boost PRIVATE libsync::sync Boost::fiber)
    add_extended_test(parkinglot/boost test-parkinglot-boost)
  endif()

  set(check ${CMAKE_CURRENT_SOURCE_DIR}/package/check)
  foreach(name symbols preload)
    add_test(NAME package/${name} COMMAND ${check}-${name} ${PROJECT_BINARY_DIR})
  endforeach()
  # These need clang, git or Debian's packaging tools.
  add_extended_test(package/install ${check}-install ${PROJECT_BINARY_DIR})
  # These compile the sources themselves, so a Debug build would only repeat them.
  if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
    foreach(name headers fetch single-file tsan)
      add_extended_test(package/${name} ${check}-${name} ${PROJECT_BINARY_DIR})
    endforeach()
  endif()
  # The recorded ABI and the published size hold only for the configuration that is shipped.
  if(CMAKE_BUILD_TYPE STREQUAL RelWithDebInfo AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64
     AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_test(NAME package/footprint COMMAND ${check}-footprint ${PROJECT_BINARY_DIR})
    foreach(name abi debian meson)
      add_extended_test(package/${name} ${check}-${name} ${PROJECT_BINARY_DIR})
    endforeach()
  endif()

  add_test(NAME scripts/layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/check-layers)
  if(LIBSYNC_BUILD_TOOLS)
    add_test(NAME stress/command-line
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/check-stress $<TARGET_FILE:sync-stress>)
  endif()
  if(LIBSYNC_BUILD_BENCH)
    add_extended_test(bench/command-line
                      ${CMAKE_CURRENT_SOURCE_DIR}/tools/check-bench $<TARGET_FILE:sync-bench>)
  endif()
endif()

set_timeouts(120)
if(TEST package/debian)
  set_tests_properties(package/debian PROPERTIES TIMEOUT 400) # it builds the tools again
endif()
