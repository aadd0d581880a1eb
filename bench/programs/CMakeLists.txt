# The drivers of two libraries. They link the system's SQLite and libuv, and not libsync.
add_executable(drive-sqlite sqlite.c)
target_link_libraries(drive-sqlite PRIVATE sync_support PkgConfig::SQLITE)
add_executable(drive-libuv libuv.c)
target_link_libraries(drive-libuv PRIVATE sync_support PkgConfig::LIBUV)
