# Every installed path is relative to the file that names it, so that the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/libsync)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME dev)
set(components LIBRARY COMPONENT library NAMELINK_COMPONENT dev RUNTIME COMPONENT library)
install(TARGETS sync sync_static EXPORT libsync-targets ${components})
if(TARGET sync_pthread)
  install(TARGETS sync_pthread EXPORT libsync-targets ${components})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/sync-pthread.pc.in sync-pthread.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/sync-pthread.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/sync TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/libsync)
install(EXPORT libsync-targets NAMESPACE libsync:: DESTINATION ${package_dir})
write_basic_package_version_file(libsync-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/libsync-config.cmake
              ${PROJECT_SOURCE_DIR}/cmake/libsync-explore.cmake
              ${PROJECT_BINARY_DIR}/libsync-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_includedir
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(WIN32)
  set(pc_private_libs "-lsynchronization -lntdll")
else()
  set(pc_private_libs -pthread)
endif()
configure_file(${PROJECT_SOURCE_DIR}/cmake/sync.pc.in sync.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sync.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
