# Finds out which tools and tests this system can have, and says what it leaves out. It sets
# has_full_tests and has_syncscope, and may turn on LIBSYNC_STRESS_MINIMAL.
include(CheckCSourceCompiles)

function(check_glibc minor result)
  check_c_source_compiles("
    #include <pthread.h>
    #if !defined(__linux__) || !defined(__GLIBC__) || __GLIBC_MINOR__ < ${minor}
    #error
    #endif
    int main(void) { return 0; }" ${result})
endfunction()

check_glibc(30 LIBSYNC_HAS_GLIBC_2_30)
check_glibc(35 LIBSYNC_HAS_GLIBC_2_35)

set(has_full_tests ${LIBSYNC_HAS_GLIBC_2_30})
if(NOT has_full_tests AND LIBSYNC_BUILD_TESTS)
  message(NOTICE "Building only tests/ports: the other tests need Linux with glibc 2.30 or later.")
endif()

set(has_syncscope OFF)
if(LIBSYNC_BUILD_TOOLS AND NOT LIBSYNC_STRESS_MINIMAL)
  if(NOT LIBSYNC_HAS_GLIBC_2_35)
    message(NOTICE "Leaving out syncscope: it needs Linux with glibc 2.35 or later.")
  elseif(LIBSYNC_BACKEND STREQUAL linux)
    set(has_syncscope ON)
  endif()
  if(NOT has_full_tests)
    message(NOTICE "Building a minimal sync-stress: the full one needs Linux with glibc 2.30 or later.")
    set(LIBSYNC_STRESS_MINIMAL ON)
  endif()
endif()

if(has_full_tests OR LIBSYNC_BUILD_BENCH)
  find_package(PkgConfig REQUIRED)
endif()
