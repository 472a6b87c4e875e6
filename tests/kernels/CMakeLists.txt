# The operators and the OpenCL runtime, on a real device and with no server.
opserve_test(
  kernels_test
  SOURCES harness.cc settings.cc choices_test.cc extremes_test.cc fusion_test.cc invalid_test.cc
          operators_test.cc product_tiles_test.cc relay_test.cc runtime_test.cc small_shapes_test.cc
          tuning_test.cc
  PRIVATE opserve_selftest)

# With an empty cache its time goes to PoCL's compiler, which uses one core. The two kernel shapes
# share no program, so they run side by side, and start first.
set_property(TEST kernels_test APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-*/cpu*:*/gpu*")
foreach(shape IN ITEMS cpu gpu)
  add_test(NAME kernels_test_${shape}_shape COMMAND kernels_test --gtest_filter=*/${shape}*)
  set_tests_properties(kernels_test_${shape}_shape
                       PROPERTIES COST 1000 ENVIRONMENT XDG_CACHE_HOME=${OPSERVE_TEST_CACHE})
endforeach()
set_property(TEST kernels_test_gpu_shape APPEND PROPERTY ENVIRONMENT ${OPSERVE_QUICK_BUILDS}
                                                        OPSERVE_TEST_BRIEF=1)
