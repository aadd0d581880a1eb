# A peer that is not installed is left out here, and sync-bench reports it as missing.
enable_language(CXX)
set(LIBSYNC_BENCH_CONDA "" CACHE PATH "A conda environment with folly and Python 3.14")
set(LIBSYNC_BENCH_CRATES /usr/share/cargo/registry CACHE PATH "A folder of unpacked crates")
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)

add_executable(sync-bench main.c cells.c chart.c measure.c report.c workloads.c)
target_link_libraries(sync-bench PRIVATE sync_support PkgConfig::JANSSON ${CMAKE_DL_LIBS})

function(add_peer name source)
  add_library(peer_${name} MODULE peers/${source})
  target_include_directories(peer_${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(peer_${name} PRIVATE Threads::Threads ${ARGN})
  # Where a loop happens to lie must not decide a cell.
  target_compile_options(peer_${name} PRIVATE -falign-functions=64)
  set_target_properties(peer_${name} PROPERTIES PREFIX "" CXX_STANDARD 20)
  add_dependencies(sync-bench peer_${name})
endfunction()

add_peer(libsync libsync.c libsync::sync PkgConfig::SQLITE PkgConfig::LIBUV)
target_sources(peer_libsync PRIVATE peers/libuv_locks.c ${PROJECT_SOURCE_DIR}/examples/sqlite/mutexes.c)
add_peer(mutex mutex.c libsync::sync)
add_peer(spinlock spinlock.c)
add_peer(pthread pthread.c PkgConfig::SQLITE PkgConfig::LIBUV)
add_peer(libstdcxx libstdcxx.cc)

find_library(NSYNC_LIBRARY nsync)
if(NSYNC_LIBRARY)
  add_peer(nsync nsync.c ${NSYNC_LIBRARY})
endif()

find_package(absl QUIET)
if(absl_FOUND)
  add_peer(absl absl.cc absl::base absl::synchronization)
endif()

set(conda ${LIBSYNC_BENCH_CONDA})
if(EXISTS ${conda}/lib/libfolly.so)
  add_peer(folly folly.cc ${conda}/lib/libfolly.so ${conda}/lib/libglog.so ${conda}/lib/libstdc++.so)
  target_include_directories(peer_folly SYSTEM PRIVATE ${conda}/include)
  target_compile_definitions(peer_folly PRIVATE GLOG_USE_GLOG_EXPORT)
endif()
if(EXISTS ${conda}/lib/libpython3.14.so)
  add_peer(pymutex pymutex.c ${conda}/lib/libpython3.14.so)
  target_include_directories(peer_pymutex SYSTEM PRIVATE ${conda}/include/python3.14)
endif()

find_program(CARGO cargo)
file(GLOB parking_lot_crate ${LIBSYNC_BENCH_CRATES}/parking_lot-0.12*)
if(CARGO AND parking_lot_crate)
  # Built from a copy, because cargo writes its lock file beside the manifest.
  set(crate ${CMAKE_CURRENT_BINARY_DIR}/parking_lot)
  configure_file(peers/parking_lot/Cargo.toml ${crate}/Cargo.toml COPYONLY)
  configure_file(peers/parking_lot/src/lib.rs ${crate}/src/lib.rs COPYONLY)
  file(WRITE ${crate}/.cargo/config.toml
       "[source.crates-io]\nreplace-with = 'unpacked'\n"
       "[source.unpacked]\ndirectory = '${LIBSYNC_BENCH_CRATES}'\n")
  add_custom_command(OUTPUT peer_parking_lot.so
    COMMAND ${CARGO} build --quiet --offline --release --target-dir target
    COMMAND ${CMAKE_COMMAND} -E copy target/release/libparking_lot_peer.so ../peer_parking_lot.so
    DEPENDS ${crate}/Cargo.toml ${crate}/src/lib.rs
    WORKING_DIRECTORY ${crate})
  add_custom_target(peer_parking_lot DEPENDS peer_parking_lot.so)
  add_dependencies(sync-bench peer_parking_lot)
endif()

# What bench/syncscope/run-profile profiles.
foreach(library sync sync_static)
  add_executable(subject-${library} syncscope/subject.c)
  target_link_libraries(subject-${library} PRIVATE sync_support libsync::${library})
endforeach()

add_executable(subject-shapes syncscope/shapes.c)
target_link_libraries(subject-shapes PRIVATE libsync::sync)

# What bench/syncscope/run-check checks, and its peer.
add_executable(subject-locks syncscope/locks.c)
target_link_libraries(subject-locks PRIVATE sync_support)
add_executable(subject-locks-tsan syncscope/locks.c)
target_link_libraries(subject-locks-tsan PRIVATE sync_support -fsanitize=thread)
target_compile_options(subject-locks-tsan PRIVATE -fsanitize=thread)

# What bench/syncscope/run-inspect inspects.
add_executable(subject-hung syncscope/hung.c)
target_link_libraries(subject-hung PRIVATE sync_support)

# What bench/syncscope/run-explore explores.
if(TARGET libsync::explore)
  add_executable(subject-queue syncscope/queue.c)
  target_link_libraries(subject-queue PRIVATE Threads::Threads)
  add_executable(subject-queue-deep syncscope/queue.c)
  target_link_libraries(subject-queue-deep PRIVATE libsync::explore Threads::Threads)
  foreach(name reorder safe_stack two_stage)
    add_executable(subject-${name} ${PROJECT_SOURCE_DIR}/tests/syncscope/deep/${name}.c)
    target_link_libraries(subject-${name} PRIVATE libsync::explore Threads::Threads)
  endforeach()
endif()

find_package(Boost CONFIG REQUIRED COMPONENTS fiber)
add_executable(sync-bench-fibers fibers/main.cc)
target_include_directories(sync-bench-fibers PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_features(sync-bench-fibers PRIVATE cxx_std_17)
target_link_libraries(sync-bench-fibers PRIVATE libsync::sync Boost::fiber)

add_subdirectory(programs)
