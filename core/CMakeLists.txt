# The vocabulary that client and server share. Knows neither OpenCL nor gRPC.
opserve_library(
  opserve_core
  SOURCES attributes.cc errors.cc operation.cc scalar.cc tensor.cc tensor_spec.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format)
target_include_directories(opserve_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
