# Unmodified programs: each case must print the same with and without the agent.
add_executable(transparent main.c futex.c locks.c process.c threads.c waits.c)
target_link_libraries(transparent PRIVATE sync_support Threads::Threads ${CMAKE_DL_LIBS})

add_executable(transparent-cxx cxx.cc)
target_link_libraries(transparent-cxx PRIVATE Threads::Threads)
