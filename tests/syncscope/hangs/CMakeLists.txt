# Whole programs, each of which says on its first line what `syncscope check` must find.
add_compile_options(-O1 -g -Wno-unused-parameter)
file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(program ${programs})
  cmake_path(GET program STEM name)
  add_executable(${name} ${program})
  target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()
