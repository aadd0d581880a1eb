# The library's real source, with hooks.h in place of its atomics and world.c as its platform.
find_path(RELACY_INCLUDE_DIR relacy/relacy.hpp REQUIRED)

include(${PROJECT_SOURCE_DIR}/src/sources.cmake)
set(modelled ${libsync_sources})
list(FILTER modelled EXCLUDE REGEX
     "exports|init|layout|platform/|membarrier_rate|fork|names|preloaded|checked|owners|backoff|spin_history|streak|runtime/")
list(APPEND modelled copies/alone.c)
set(wraps -Wl,--wrap=sync_spin_for_lock,--wrap=sync_block_spin
          -Wl,--wrap=sync_wordlock_lock,--wrap=sync_wordlock_unlock)

add_library(model_relacy STATIC relacy.cc)
target_include_directories(model_relacy SYSTEM PRIVATE ${RELACY_INCLUDE_DIR})
# Relacy switches stacks with longjmp, which a fortified libc takes for corruption.
target_compile_options(model_relacy PRIVATE -O2 -U_FORTIFY_SOURCE)

list(TRANSFORM modelled PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE modelled_paths)
set(scenarios scenarios/core.c scenarios/primitives.c scenarios/embedding.c scenarios/stopped.c
              scenarios/mutex.c scenarios/barrier.c scenarios/tasks.c)
add_library(model_objects OBJECT ${scenarios} accesses.c spins.c stops.c world.c ${modelled_paths})
target_include_directories(model_objects PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(model_objects PRIVATE -O2 -include ${CMAKE_CURRENT_SOURCE_DIR}/hooks.h)
add_executable(sync-model)
target_link_libraries(sync-model PRIVATE model_objects model_relacy ${wraps})

# These run with one preemption fewer than their bound, unless ctest is given -C deep.
set(slow_scenarios
  condvar-freed observer-lock observer-removed pair-lock pair-lock-fenced rwlock-freed-by-reader
  rwlock-freed-by-writer rwlock-starving-reader rwlock-tiers rwlock-timed-reader
  rwlock-transfer-joined rwlock-try rwlock-upgrade-gives-up rwlock-writer-gives-up)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scenarios})
foreach(file ${scenarios})
  file(STRINGS ${file} rows REGEX "^    {\"")
  foreach(row ${rows})
    string(REGEX MATCH "\"(.*)\"" quoted "${row}")
    set(name ${CMAKE_MATCH_1})
    set(bound)
    if(name IN_LIST slow_scenarios)
      string(REGEX MATCH "\", ([0-9])," numbered "${row}")
      math(EXPR bound "${CMAKE_MATCH_1} - 1")
      add_test(NAME deep-model/${name} COMMAND sync-model ${name} CONFIGURATIONS deep)
    endif()
    add_test(NAME model/${name} COMMAND sync-model ${name} ${bound})
  endforeach()
endforeach()

file(GLOB mutants CONFIGURE_DEPENDS mutants/*.patch)
foreach(mutant ${mutants})
  get_filename_component(name ${mutant} NAME_WE)
  add_test(NAME mutant/${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-mutant ${mutant} ${CMAKE_C_COMPILER}
                   $<TARGET_OBJECTS:model_objects> $<TARGET_FILE:model_relacy> ${wraps}
           COMMAND_EXPAND_LISTS)
endforeach()
if(TARGET libsync::explore)
  add_subdirectory(explored)
endif()
set_timeouts(300)
