# What the tests and the tools share. It does not link libsync.
add_library(sync_support STATIC options.c system.c)
if(LIBSYNC_BUILD_TESTS OR NOT LIBSYNC_STRESS_MINIMAL)
  target_sources(sync_support PRIVATE sandbox.c)
endif()
target_include_directories(sync_support PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sync_support PUBLIC Threads::Threads)
