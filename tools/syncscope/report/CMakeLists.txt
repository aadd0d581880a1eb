pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

# The protobuf code and page.c are made when CMake runs, so that lint finds them without a build.
set(generated ${CMAKE_CURRENT_BINARY_DIR})
foreach(name perfetto pprof)
  if(${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto IS_NEWER_THAN ${generated}/${name}.pb-c.c)
    execute_process(COMMAND ${PROTOC_C} --c_out=${generated} ${name}.proto
                    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
  endif()
endforeach()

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
  CMAKE_CONFIGURE_DEPENDS perfetto.proto pprof.proto page/page.html page/page.css ${scripts})

add_library(syncscope_report STATIC
  describe.c escape.c finding_json.c finding_summary.c finding_text.c folded.c html.c json.c notes.c
  explore_output.c inspect_output.c holder_text.c pprof.c profile_json.c profile_names.c
  profile_text.c run_output.c schedule_text.c
  html_holders.c html_timeline.c perfetto.c perfetto_stream.c symbol_advice.c units.c
  ${generated}/page.c ${generated}/perfetto.pb-c.c ${generated}/pprof.pb-c.c)
target_include_directories(syncscope_report SYSTEM PRIVATE ${generated})
target_link_libraries(syncscope_report
  PUBLIC syncscope_results PkgConfig::JANSSON PRIVATE PkgConfig::PROTOBUF_C ZLIB::ZLIB)
