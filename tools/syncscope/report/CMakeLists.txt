pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

# Both are made when CMake runs, so that lint finds them without a build.
set(generated ${CMAKE_CURRENT_BINARY_DIR})
if(${CMAKE_CURRENT_SOURCE_DIR}/pprof.proto IS_NEWER_THAN ${generated}/pprof.pb-c.c)
  execute_process(COMMAND ${PROTOC_C} --c_out=${generated} pprof.proto
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
endif()

function(read_as_c_string variable)
  set(digits "")
  foreach(path ${ARGN})
    file(READ ${path} more HEX)
    string(APPEND digits ${more})
  endforeach()
  string(REGEX REPLACE "(..)" "\\\\x\\1" text ${digits})
  set(${variable} ${text} PARENT_SCOPE)
endfunction()

file(GLOB scripts CONFIGURE_DEPENDS page/*.js)
read_as_c_string(html page/page.html)
read_as_c_string(style page/page.css)
read_as_c_string(script ${scripts})
configure_file(page.c.in page.c @ONLY)
set_property(DIRECTORY APPEND PROPERTY
  CMAKE_CONFIGURE_DEPENDS pprof.proto page/page.html page/page.css ${scripts})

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
configure_file(libsync_functions.h.in libsync_functions.h @ONLY)
set_property(DIRECTORY APPEND PROPERTY
  CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/libsync.map ${library_sources})

add_library(syncscope_report STATIC
  ../host/debug_files.c explain.c finding.c folded.c frames.c html.c json.c notes.c pprof.c rank.c report.c rows.c summary.c
  switches.c ../host/symbols.c text.c words.c ${generated}/page.c ${generated}/pprof.pb-c.c)
target_include_directories(syncscope_report SYSTEM PRIVATE ${generated})
target_link_libraries(syncscope_report
  PUBLIC syncscope_record sync_support PkgConfig::JANSSON PkgConfig::LIBDW
  PRIVATE PkgConfig::PROTOBUF_C ZLIB::ZLIB ${IBERTY_LIBRARY})
