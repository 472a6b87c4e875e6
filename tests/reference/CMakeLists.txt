# What each operator must give, computed plainly. Shares no code with the kernels.
opserve_library(
  opserve_reference
  SOURCES check.cc convert.cc convolution.cc expected.cc movement.cc random.cc reduce.cc resize.cc
  PUBLIC opserve_core)

opserve_test(reference_test SOURCES reference_test.cc PRIVATE opserve_reference)
