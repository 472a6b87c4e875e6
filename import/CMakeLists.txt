# Each folder turns one format into a graph, and knows no device.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
opserve_library(
  opserve_import
  SOURCES ${sources}
  PUBLIC opserve_graph)
