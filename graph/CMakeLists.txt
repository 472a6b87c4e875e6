# The graph compiler. Knows no server, gRPC or protobuf, and touches no device.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
opserve_library(
  opserve_graph
  SOURCES ${sources}
  PUBLIC opserve_kernels absl::flat_hash_map absl::flat_hash_set)
