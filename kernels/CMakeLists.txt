# Operators as OpenCL kernels, and the runtime that launches them. Knows no gRPC or protobuf.
find_package(OpenCL REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

file(GLOB device_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cl */*params.h)
file(GLOB host_sources CONFIGURE_DEPENDS *.cc */*.cc)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} "-DFILES=${device_sources}" -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${device_sources} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)

opserve_library(
  opserve_kernels
  SOURCES ${host_sources} ${embedded}
  PUBLIC opserve_core OpenCL::OpenCL Threads::Threads
  PRIVATE PkgConfig::XXHASH absl::int128)
target_compile_definitions(opserve_kernels PUBLIC CL_TARGET_OPENCL_VERSION=120)
