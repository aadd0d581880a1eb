add_executable(interpreter interpreter.c)
target_link_libraries(interpreter PRIVATE $<LINK_ONLY:libsync::explore>)

# Whether a loop's state repeats depends on how it is compiled.
foreach(level 0 2)
  add_executable(small-O${level} small.cc)
  add_executable(small-plain-O${level} small.cc)
  target_link_libraries(small-O${level} PRIVATE libsync::explore)
  foreach(target small-O${level} small-plain-O${level})
    target_compile_options(${target} PRIVATE -O${level})
    target_compile_features(${target} PRIVATE cxx_std_17)
  endforeach()
endforeach()
