add_compile_options(-g)
set(sources glibc.c kernel.c libsync.c main.c quiet.c)

add_executable(stuck ${sources})
target_compile_options(stuck PRIVATE -O2 -fno-optimize-sibling-calls)
target_link_libraries(stuck PRIVATE libsync::sync sync_support)

# Its functions have frame pointers, which /proc does not show.
add_executable(stuck-unoptimized ${sources})
target_compile_options(stuck-unoptimized PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(stuck-unoptimized PRIVATE libsync::sync_static sync_support)

add_executable(stuck-stripped ${sources})
target_link_libraries(stuck-stripped PRIVATE libsync::sync_static sync_support)
target_link_options(stuck-stripped PRIVATE -static -s)

add_executable(stuck-fibers fibers.c)
target_compile_options(stuck-fibers PRIVATE -O2 -fno-optimize-sibling-calls)
target_link_libraries(stuck-fibers PRIVATE fiber_scheduler libsync::sync)

add_executable(stuck-fibers-static fibers.c)
target_compile_options(stuck-fibers-static PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(stuck-fibers-static PRIVATE fiber_scheduler libsync::sync_static)

add_executable(damage damage.c)
target_link_libraries(damage PRIVATE sync_support)
