opserve_test(
  core_test
  SOURCES attributes_test.cc tensor_test.cc text_test.cc
  PRIVATE opserve_core)
