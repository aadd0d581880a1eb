# cpack runs this once it has staged the files. It adds to each .deb what Debian's policy asks for.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()

function(compress file)
  execute_process(COMMAND gzip -9 --no-name ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  string(TOUPPER ${component} key)
  set(name ${CPACK_DEBIAN_${key}_PACKAGE_NAME})
  set(usr ${CPACK_TEMPORARY_DIRECTORY}/${component}/usr)
  set(doc ${usr}/share/doc/${name})

  file(REMOVE_RECURSE ${usr}/share/doc)
  configure_file(${CPACK_LIBSYNC_SOURCE_DIR}/LICENSE ${doc}/copyright COPYONLY)
  configure_file(${CPACK_LIBSYNC_SOURCE_DIR}/CHANGELOG.md ${doc}/NEWS COPYONLY)
  file(WRITE ${doc}/changelog
       "libsync (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
       "  * NEWS.gz lists the changes.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
  file(GLOB manuals ${usr}/share/man/man1/*.1)
  foreach(file ${manuals} ${doc}/NEWS ${doc}/changelog)
    compress(${file})
  endforeach()
  if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/${name}.lintian)
    configure_file(${CMAKE_CURRENT_LIST_DIR}/${name}.lintian ${usr}/share/lintian/overrides/${name} COPYONLY)
  endif()
  execute_process(COMMAND chmod -R u=rwX,go=rX ${usr} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
