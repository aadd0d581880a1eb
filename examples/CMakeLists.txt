foreach(example cancel counter event)
  add_executable(example-${example} ${example}.c)
  target_link_libraries(example-${example} PRIVATE libsync::sync)
  add_test(NAME example/${example} COMMAND example-${example})
endforeach()

add_executable(example-fibers fibers/context.c fibers/main.c fibers/scheduler.c fibers/timers.c)
target_link_libraries(example-fibers PRIVATE libsync::sync)
add_test(NAME example/fibers COMMAND example-fibers)

# Debian's Boost.Context does not tell a sanitizer of its switches.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
  enable_language(CXX)
  find_package(Boost CONFIG REQUIRED COMPONENTS fiber)
  add_executable(example-boost-fiber fibers/boost.cc)
  target_compile_features(example-boost-fiber PRIVATE cxx_std_17)
  target_link_libraries(example-boost-fiber PRIVATE libsync::sync Boost::fiber)
  add_test(NAME example/boost-fiber COMMAND example-boost-fiber)
endif()

pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
add_executable(example-sqlite sqlite/main.c sqlite/mutexes.c)
target_link_libraries(example-sqlite PRIVATE libsync::sync PkgConfig::SQLITE)
add_test(NAME example/sqlite COMMAND example-sqlite)

pkg_check_modules(LUA REQUIRED IMPORTED_TARGET lua5.4)
add_executable(example-lua lua/debugger.c lua/frames.c lua/main.c lua/shared.c)
target_link_libraries(example-lua PRIVATE libsync::sync PkgConfig::LUA)
# So that `syncscope check` knows who holds each lock.
target_compile_definitions(example-lua PRIVATE SYNC_CHECKED)
add_test(NAME example/lua COMMAND ${PROJECT_SOURCE_DIR}/tests/runtime/check-lua ${PROJECT_BINARY_DIR})

# An interpreter that was built without a sanitizer cannot load a module that was built with one.
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize=")
  find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
  Python3_add_library(ledger MODULE python/frames.c python/ledger.c)
  # A hidden copy, whose hooks apply to this module's locks alone.
  target_link_libraries(ledger PRIVATE libsync::sync_static)
  target_compile_definitions(ledger PRIVATE SYNC_CHECKED)

  set(demo Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/python/demo.py)
  add_test(NAME example/python COMMAND ${demo})
  add_test(NAME example/python-deadlocks-without-hooks COMMAND ${demo} --no-hooks)
  set_tests_properties(example/python-deadlocks-without-hooks PROPERTIES
    PASS_REGULAR_EXPRESSION "Timeout .*in make_deposits.*in deposit_when_awaited")
  set_tests_properties(example/python example/python-deadlocks-without-hooks PROPERTIES
    ENVIRONMENT PYTHONPATH=$<TARGET_FILE_DIR:ledger>)
  if(TARGET syncscope-agent)
    add_test(NAME example/python-frames
             COMMAND ${PROJECT_SOURCE_DIR}/tests/runtime/check-python ${PROJECT_BINARY_DIR} ${Python3_EXECUTABLE})
  endif()
endif()

get_property(tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT 120)
