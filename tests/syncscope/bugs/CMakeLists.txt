add_compile_options(-O1 -g)
set(sources accesses.c awkward.c descriptors.c locks.c main.c native.c signals.c waits.c)
add_executable(bugs ${sources})
target_link_libraries(bugs PRIVATE sync_support libsync::sync)
add_executable(bugs-deep ${sources})
target_link_libraries(bugs-deep PRIVATE sync_support libsync::sync libsync::explore)

# check-replays builds it as a user would. It is here so that scripts/lint sees it.
add_library(bugs_bank OBJECT bank.c)
target_compile_options(bugs_bank PRIVATE -UNDEBUG)

# check-libsync-hangs builds this one in several ways.
add_library(bugs_libsync_hangs OBJECT libsync_hangs.c)
target_link_libraries(bugs_libsync_hangs PRIVATE libsync::sync)

add_executable(bugs-cxx cxx.cc)
target_compile_features(bugs-cxx PRIVATE cxx_std_20)
target_link_libraries(bugs-cxx PRIVATE libsync::explore)
