# Starts the real server for tests and benchmarks.
opserve_library(
  opserve_test_server
  SOURCES test_server.cc
  PUBLIC opserve::client)
add_dependencies(opserve_test_server opserved)
