# libsync_add_explored_test(NAME name TARGET target [RUNS n] [SEED n] [ARGS argument...])
#
# Adds a test that runs the executable under `syncscope explore`. A schedule that fails is saved as
# NAME.schedule in the current build folder. For the deeper level, link the target with
# libsync::explore.
function(libsync_add_explored_test)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "NAME;TARGET;RUNS;SEED" ARGS)
  if(NOT given_NAME OR NOT given_TARGET OR given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "Usage: libsync_add_explored_test(NAME name TARGET target [RUNS n] [SEED n] [ARGS argument...])")
  endif()
  if(NOT TARGET libsync::syncscope)
    message(FATAL_ERROR "libsync_add_explored_test needs a libsync that is built with LIBSYNC_BUILD_TOOLS")
  endif()

  string(MAKE_C_IDENTIFIER "${given_NAME}" stem)
  set(options --save "${CMAKE_CURRENT_BINARY_DIR}/${stem}.schedule")
  foreach(option RUNS SEED)
    if(DEFINED given_${option})
      string(TOLOWER --${option} flag)
      list(APPEND options ${flag} ${given_${option}})
    endif()
  endforeach()
  add_test(NAME "${given_NAME}"
           COMMAND libsync::syncscope explore ${options} -- $<TARGET_FILE:${given_TARGET}> ${given_ARGS})
endfunction()
