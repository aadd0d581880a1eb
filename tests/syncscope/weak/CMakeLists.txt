add_executable(litmus litmus.c)
target_link_libraries(litmus PRIVATE $<LINK_ONLY:libsync::explore>)

add_library(unseen SHARED unseen.c)
add_executable(races races.c)
target_compile_options(races PRIVATE -O1 -UNDEBUG)
target_link_libraries(races PRIVATE libsync::explore libsync::sync unseen)

# The same, with the library that is not instrumented inside the executable.
add_library(unseen_static STATIC unseen.c)
add_executable(races-static races.c)
target_compile_options(races-static PRIVATE -O1 -UNDEBUG)
target_link_libraries(races-static PRIVATE libsync::explore libsync::sync unseen_static)
