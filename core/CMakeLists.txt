# The vocabulary that client and server share. Knows neither OpenCL nor gRPC.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h REQUIRED)

opserve_library(
  opserve_core
  SOURCES attributes.cc errors.cc operation.cc operator_table.cc process.cc scalar.cc tensor.cc
          tensor_spec.cc text.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format
  PRIVATE absl::synchronization)
target_include_directories(opserve_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(opserve_core SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
