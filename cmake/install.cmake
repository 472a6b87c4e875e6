# What `cmake --install` and CPack deliver, as the components "programs" and "development".

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/opserve)
set(proto_dir ${CMAKE_INSTALL_DATADIR}/opserve/proto)

# Exports `library` as opserve::NAME, and with it each library of this project that it links.
function(opserve_export library)
  get_target_property(exported ${library} EXPORT_NAME)
  if(exported)
    return()
  endif()
  string(REGEX REPLACE "^opserve_" "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  install(
    TARGETS ${library}
    EXPORT opserve-targets
    ARCHIVE COMPONENT development
    INCLUDES
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  get_target_property(links ${library} LINK_LIBRARIES)
  list(FILTER links INCLUDE REGEX "^opserve_")
  foreach(link IN LISTS links)
    opserve_export(${link})
  endforeach()
endfunction()

opserve_export(opserve_client)
install(
  DIRECTORY core/include/ client/include/
  TYPE INCLUDE
  COMPONENT development)
install(
  DIRECTORY proto/
  DESTINATION ${proto_dir}
  COMPONENT development
  FILES_MATCHING
  PATTERN *.proto)

install(
  EXPORT opserve-targets
  NAMESPACE opserve::
  DESTINATION ${package_dir}
  COMPONENT development)
configure_package_config_file(
  cmake/opserve-config.cmake.in opserve-config.cmake
  INSTALL_DESTINATION ${package_dir}
  PATH_VARS proto_dir)
write_basic_package_version_file(opserve-config-version.cmake COMPATIBILITY SameMinorVersion)
install(
  FILES ${PROJECT_BINARY_DIR}/opserve-config.cmake ${PROJECT_BINARY_DIR}/opserve-config-version.cmake
  DESTINATION ${package_dir}
  COMPONENT development)

if(OPSERVE_BUILD_PROGRAMS)
  install(TARGETS opserve opserved COMPONENT programs)
  install(
    FILES deploy/opserve.service
    DESTINATION lib/systemd/system
    COMPONENT programs)
endif()

if(OPSERVE_BUILD_PROGRAMS AND PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The opserve project" CACHE STRING "Maintainer of the Debian package")
  set(CPACK_PACKAGE_DESCRIPTION "The server, its command line, the C++ client and the protos.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
  # Only for building against the client.
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libabsl-dev, libgrpc++-dev, libprotobuf-dev, libssl-dev, pkgconf")
  include(CPack)
endif()
