cmake_minimum_required(VERSION 3.25)
project(
  opserve
  VERSION 0.1.0
  DESCRIPTION "Tensor operators on OpenCL devices, served over gRPC"
  LANGUAGES C CXX)

# Inside another project, the default is the client library alone, which needs no OpenCL.
include(CMakeDependentOption)
option(OPSERVE_BUILD_PROGRAMS "Build opserved and opserve" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(OPSERVE_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL}
                       OPSERVE_BUILD_PROGRAMS OFF)
option(OPSERVE_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(OPSERVE_WERROR "Treat warnings as errors" OFF)
set(OPSERVE_SANITIZE "" CACHE STRING "The value of -fsanitize, for all but generated code")

include(cmake/targets.cmake)

find_package(absl CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(core)
add_subdirectory(proto)
add_subdirectory(wire)
add_subdirectory(client)

if(OPSERVE_BUILD_PROGRAMS)
  add_subdirectory(formats)
  add_subdirectory(kernels)
  add_subdirectory(graph)
  add_subdirectory(import)
  add_subdirectory(selftest)
  add_subdirectory(server)
  add_subdirectory(client/cli)
endif()

if(OPSERVE_INSTALL)
  include(cmake/install.cmake)
endif()

if(OPSERVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
