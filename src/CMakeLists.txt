include(sources.cmake)
set(sources ${libsync_sources} ${libsync_${LIBSYNC_BACKEND}_sources})

# Under CMAKE_UNITY_BUILD, exports.c needs its own view of the headers. The tests intercept calls to
# the others, which the linker can do only between files.
set_source_files_properties(exports.c parkinglot/membarrier_rate.c ${libsync_${LIBSYNC_BACKEND}_sources}
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(sync SHARED ${sources})
add_library(sync_static STATIC ${sources})
add_library(libsync::sync ALIAS sync)
add_library(libsync::sync_static ALIAS sync_static)

function(libsync_configure target)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  if(WIN32)
    target_link_libraries(${target} PRIVATE synchronization ntdll)
  else()
    target_link_libraries(${target} PUBLIC Threads::Threads)
  endif()
  # Debug and sanitizer builds assert the library's preconditions: see platform/assert.h.
  if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
    target_compile_definitions(${target} PRIVATE SYNC_DEBUG)
  else()
    target_compile_definitions(${target} PRIVATE $<$<CONFIG:Debug>:SYNC_DEBUG>)
  endif()
  if(NOT LIBSYNC_AUTO_MEMBARRIER)
    target_compile_definitions(${target} PRIVATE SYNC_NO_AUTO_MEMBARRIER)
  endif()
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON)
endfunction()

libsync_configure(sync)
libsync_configure(sync_static)
set_target_properties(sync sync_static PROPERTIES OUTPUT_NAME sync)

target_compile_definitions(sync_static PRIVATE SYNC_IMPL_BUILD_STATIC)
set_target_properties(sync PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
if(WIN32)
  target_compile_definitions(sync PRIVATE SYNC_IMPL_BUILD_DLL)
  target_link_options(sync PRIVATE -static-libgcc)
elseif(NOT APPLE)
  # Bound at load time, so that no lock call ever enters the dynamic linker.
  target_link_options(sync PRIVATE LINKER:-z,now)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL FreeBSD) # zig cc, which builds for it, lacks the option
    target_link_options(sync PRIVATE LINKER:-Bsymbolic-functions)
  endif()
  # Meson passes a subproject's link options on to its users, whose own symbols this would hide.
  if(NOT DEFINED MESON_PS_LOADED)
    target_link_options(sync PRIVATE LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/libsync.map)
    set_target_properties(sync PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libsync.map)
  endif()
endif()

# The preload knows glibc's symbol versions and layouts on these two architectures.
include(CheckCSourceCompiles)
check_c_source_compiles("
  #include <pthread.h>
  #if !__GLIBC_PREREQ(2, 34) || !defined(__LP64__) || !(defined(__x86_64__) || defined(__aarch64__))
  #error
  #endif
  int main(void) { return 0; }" LIBSYNC_CAN_REPLACE_PTHREAD)
if(LIBSYNC_BUILD_PTHREAD AND LIBSYNC_CAN_REPLACE_PTHREAD AND LIBSYNC_BACKEND STREQUAL linux)
  add_subdirectory(pthread)
elseif(LIBSYNC_BUILD_PTHREAD AND NOT LIBSYNC_CAN_REPLACE_PTHREAD)
  message(NOTICE "Leaving out libsync-pthread.so: it needs x86-64 or aarch64 with glibc 2.34 or later.")
endif()
