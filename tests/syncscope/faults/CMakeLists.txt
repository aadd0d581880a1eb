add_compile_options(-O2 -g -fno-optimize-sibling-calls)
add_library(faults_objects OBJECT checked.c destruction.c frames.c isolation.c limits.c main.c
                                  misuse.c order.c process.c cycles.c signals.c waits.c)
target_link_libraries(faults_objects PUBLIC sync_support)
set_source_files_properties(checked.c PROPERTIES COMPILE_DEFINITIONS SYNC_CHECKED)

add_executable(faults)
target_link_libraries(faults PRIVATE faults_objects libsync::sync)
add_executable(faults-static)
target_link_libraries(faults-static PRIVATE faults_objects libsync::sync_static)
add_library(other-mutex MODULE other_mutex.c)
add_executable(faults-cxx cxx.cc)
target_link_libraries(faults-cxx PRIVATE Threads::Threads)
