find_package(nlohmann_json CONFIG REQUIRED)

set(OPSERVE_VECTORS
    ${PROJECT_SOURCE_DIR}/../shared/vectors
    CACHE PATH "The folder of outside test cases")
option(OPSERVE_REQUIRE_VECTORS "Fail, rather than skip, if OPSERVE_VECTORS is absent" OFF)

opserve_library(
  opserve_conformance_case
  SOURCES case.cc compare.cc
  PUBLIC opserve::client
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(opserve_conformance_case PRIVATE -O1)

opserve_program(
  conformance
  SOURCES main.cc
  PRIVATE opserve_conformance_case opserve_test_server)
target_compile_definitions(conformance PRIVATE OPSERVE_VECTORS="${OPSERVE_VECTORS}")
set_target_properties(conformance PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

opserve_test(
  conformance_case_test
  SOURCES case_test.cc
  PRIVATE opserve_conformance_case)

if(OPSERVE_REQUIRE_VECTORS)
  set(required --required)
endif()
add_test(NAME conformance_cpu_shape COMMAND conformance ${required} -- --kernel_shape=cpu)
add_test(NAME conformance_gpu_shape COMMAND conformance ${required} -- --kernel_shape=gpu
                                            --zero_copy=false)
set_tests_properties(conformance_cpu_shape conformance_gpu_shape
                     PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT XDG_CACHE_HOME=${OPSERVE_TEST_CACHE})
set_property(TEST conformance_gpu_shape APPEND PROPERTY ENVIRONMENT ${OPSERVE_QUICK_BUILDS})
