include(sources.cmake)
set(sources ${libsync_sources} platform/${LIBSYNC_BACKEND}.c)

add_library(sync SHARED ${sources})
add_library(sync_static STATIC ${sources})
add_library(libsync::sync ALIAS sync)
add_library(libsync::sync_static ALIAS sync_static)

foreach(target sync sync_static)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC Threads::Threads)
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
    OUTPUT_NAME sync
    C_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON)
endforeach()

target_compile_definitions(sync_static PRIVATE SYNC_IMPL_BUILD_STATIC)
set_target_properties(sync PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
# Bound at load time, so that no lock call ever enters the dynamic linker.
target_link_options(sync PRIVATE LINKER:-z,now LINKER:-Bsymbolic-functions)
target_link_options(sync PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libsync.map)
set_target_properties(sync PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libsync.map)
