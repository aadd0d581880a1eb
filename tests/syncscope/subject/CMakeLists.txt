# Optimized in every build: the tests are about inlining and tail calls too.
add_compile_options(-O2 -g -Wno-missing-field-initializers)
set_source_files_properties(bare.c PROPERTIES COMPILE_OPTIONS
  "-fno-lto;-g0;-fno-asynchronous-unwind-tables;-fno-unwind-tables")

pkg_check_modules(URCU REQUIRED IMPORTED_TARGET liburcu-bp)
add_library(subject_objects OBJECT
  awkward.c bare.c blocking.c idle.c locks.c main.c process.c stacks.c timeline.c)
target_link_libraries(subject_objects PUBLIC sync_support PkgConfig::URCU)

add_executable(subject)
target_link_libraries(subject PRIVATE subject_objects libsync::sync ${CMAKE_DL_LIBS})
add_executable(subject-static)
target_link_libraries(subject-static PRIVATE subject_objects libsync::sync_static ${CMAKE_DL_LIBS})
add_executable(subject-cxx cxx.cc blocking.c)
target_link_libraries(subject-cxx PRIVATE sync_support)

foreach(name a b)
  add_library(subject_plugin_${name} MODULE plugin.c)
  target_compile_definitions(subject_plugin_${name} PRIVATE PLUGIN_FUNCTION=in_plugin_${name})
  set_target_properties(subject_plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME plugin_${name})
endforeach()
