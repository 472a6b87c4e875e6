# What client and server both know of the wire: messages, framing and errors. Knows no OpenCL.
find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)

opserve_library(
  opserve_wire
  SOURCES chunks.cc credentials.cc errors.cc framing.cc operations.cc payload.cc requests.cc
          tensor_id.cc tensors.cc
  PUBLIC opserve_core opserve_proto absl::inlined_vector
         $<BUILD_INTERFACE:PkgConfig::GRPC> $<INSTALL_INTERFACE:opserve::grpc>
  PRIVATE OpenSSL::Crypto OpenSSL::SSL absl::function_ref)
