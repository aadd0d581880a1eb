# `cpack` makes one tarball of all that `cmake --install` would install, and a .deb for each of the
# components: library, dev and tools. With CMAKE_INSTALL_PREFIX=/usr their paths are multiarch.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The libsync project <libsync@localhost.invalid>"
    CACHE STRING "The maintainer that the Debian packages name")
set(CPACK_PACKAGE_VENDOR "The libsync project")
set(CPACK_ARCHIVE_FILE_NAME libsync-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_FILE_NAME ${CPACK_ARCHIVE_FILE_NAME})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(debian ${CMAKE_CURRENT_LIST_DIR}/debian)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SOURCE libsync)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_PRE_BUILD_SCRIPTS ${debian}/finish.cmake)
set(CPACK_LIBSYNC_SOURCE_DIR ${PROJECT_SOURCE_DIR})

# Usage: describe_package(COMPONENT NAME SECTION SUMMARY TEXT...)
function(describe_package component name section summary)
  list(JOIN ARGN "\n" text)
  set(CPACK_DEBIAN_${component}_PACKAGE_NAME ${name} PARENT_SCOPE)
  set(CPACK_DEBIAN_${component}_PACKAGE_SECTION ${section} PARENT_SCOPE)
  set(CPACK_DEBIAN_${component}_DESCRIPTION "${summary}\n${text}" PARENT_SCOPE)
  # Release 0.1 was one package, called libsync.
  set(CPACK_DEBIAN_${component}_PACKAGE_BREAKS "libsync (<< 0.2)" PARENT_SCOPE)
  set(CPACK_DEBIAN_${component}_PACKAGE_REPLACES "libsync (<< 0.2)" PARENT_SCOPE)
endfunction()

describe_package(LIBRARY libsync1 libs "one-byte locks and atomic wait on a parking lot"
  "libsync has small locks, condition variables and other primitives for threads"
  "and fibers. This package has the shared library.")
describe_package(DEV libsync-dev libdevel "one-byte locks and atomic wait (development files)"
  "This package has the headers of libsync, its static library, and the files"
  "for pkg-config and CMake.")
describe_package(TOOLS libsync-tools devel "explain hangs, profile contention and explore schedules"
  "syncscope works on any dynamically linked program that uses threads."
  "sync-stress tests libsync on the machine that it runs on.")
# It shares no file with 0.1's, whose library old programs still need.
unset(CPACK_DEBIAN_LIBRARY_PACKAGE_BREAKS)
unset(CPACK_DEBIAN_LIBRARY_PACKAGE_REPLACES)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "libsync1 (= ${PROJECT_VERSION}), libc6-dev | libc-dev")
set(CPACK_DEBIAN_DEV_PACKAGE_SUGGESTS libsync-tools)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_CONTROL_EXTRA ${debian}/triggers)
set(CPACK_DEBIAN_TOOLS_PACKAGE_CONTROL_EXTRA ${debian}/triggers)

# Each package has a summary of its own.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
include(CPack)
