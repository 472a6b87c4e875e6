# test_guards.py runs it on the cases of the other modules.
opserve_program(
  check_onnx_nodes
  SOURCES check_onnx_nodes.cc node_checks.cc
  PRIVATE opserve_import opserve_npy opserve_selftest)
target_compile_options(check_onnx_nodes PRIVATE -O1)
