cmake_minimum_required(VERSION 3.25)
project(
  opserve
  VERSION 0.1.0
  DESCRIPTION "Tensor operators on OpenCL devices, served over gRPC"
  LANGUAGES C CXX)

option(OPSERVE_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(OPSERVE_WERROR "Treat warnings as errors" OFF)

include(cmake/targets.cmake)

find_package(absl CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(core)
add_subdirectory(proto)
add_subdirectory(wire)
add_subdirectory(formats)
add_subdirectory(kernels)
add_subdirectory(server)
add_subdirectory(client)

if(OPSERVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
