# The load of cluster_checks.py.
opserve_program(
  cluster_caller
  SOURCES caller.cc
  PRIVATE opserve::client)
