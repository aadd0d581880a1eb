include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/libsync-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/libsync-explore.cmake")
