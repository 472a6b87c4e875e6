# The operators and the OpenCL runtime, on a real device and with no server.
opserve_test(
  kernels_test
  SOURCES cases.cc convert_cases.cc convolution_cases.cc movement_cases.cc reduce_cases.cc
          harness.cc settings.cc
          extremes_test.cc fusion_test.cc invalid_test.cc operators_test.cc runtime_test.cc tuning_test.cc
  PRIVATE opserve_kernels opserve_reference)
