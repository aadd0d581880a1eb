# libsync-pthread.so. It has a copy of the library to itself, so that the park hooks and observers of
# a program that also uses libsync never run inside a pthread call.
file(GLOB own_sources CONFIGURE_DEPENDS *.c)
set(library ${libsync_sources} ${libsync_linux_sources} copies/alone.c)
list(FILTER library EXCLUDE REGEX "^(exports|copies/election)")
list(TRANSFORM library PREPEND ${PROJECT_SOURCE_DIR}/src/)
set(sync_pthread_sources ${own_sources} ${library} CACHE INTERNAL "")

add_library(sync_pthread SHARED ${sync_pthread_sources})
add_library(libsync::sync_pthread ALIAS sync_pthread)
libsync_configure(sync_pthread)
target_compile_definitions(sync_pthread PRIVATE SYNC_IMPL_BUILD_STATIC)
# A thread that is cancelled in a wait unwinds from any instruction of the system call's wrapper.
target_compile_options(sync_pthread PRIVATE -fasynchronous-unwind-tables)
# The library is loaded with the program, and most of its copy of libsync goes unused.
target_compile_options(sync_pthread PRIVATE
  -ftls-model=initial-exec -fno-plt -fno-semantic-interposition -ffunction-sections -fdata-sections)
set_target_properties(sync_pthread PROPERTIES
  OUTPUT_NAME sync-pthread VERSION ${PROJECT_VERSION} SOVERSION 1
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
target_link_options(sync_pthread PRIVATE LINKER:--wrap=clock_gettime
  LINKER:-z,now,-z,nodelete,--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
# With --as-needed, the linker would drop it from a program that locks only inside its libraries.
target_link_options(sync_pthread INTERFACE
  "SHELL:-Wl,--push-state,--no-as-needed \"$<TARGET_FILE:libsync::sync_pthread>\" -Wl,--pop-state")
