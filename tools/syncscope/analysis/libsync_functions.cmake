# Makes libsync_functions.h, which lists libsync's functions for libsync_frames.c. It is made when
# CMake runs, so that lint finds it without a build.

# Sets the variable to the names that match the pattern's first group, as the inside of a C array.
function(list_functions variable pattern)
  set(names "")
  foreach(path ${ARGN})
    file(READ ${path} text)
    string(REPLACE ";" ":" text "${text}")
    string(REGEX MATCHALL "${pattern}" matches "${text}")
    list(TRANSFORM matches REPLACE "${pattern}" "\\1")
    list(APPEND names ${matches})
  endforeach()
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  list(JOIN names "\", \"" joined)
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE library_sources ${PROJECT_SOURCE_DIR}/src/*.[ch])
list_functions(public " (sync_[a-z0-9_]+):" ${PROJECT_SOURCE_DIR}/src/libsync.map)
list_functions(private "[ *\n]([a-z][a-z0-9_]+)\\([^:{]*\\)[A-Z_ \n]*\n{" ${library_sources})
configure_file(${CMAKE_CURRENT_LIST_DIR}/libsync_functions.h.in generated/libsync_functions.h @ONLY)
set_property(DIRECTORY APPEND PROPERTY
  CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/libsync.map ${library_sources})
