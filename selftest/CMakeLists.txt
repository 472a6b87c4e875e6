# What each operator must give, computed plainly. Shares no code with the kernels.
file(GLOB sources CONFIGURE_DEPENDS reference/*.cc ../kernels/ops/*/reference.cc)
opserve_library(
  opserve_reference
  SOURCES ${sources}
  PUBLIC opserve_core)
target_include_directories(opserve_reference SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)

# The checks of the kernels against that, for the tests and for `opserved --self_test`.
file(GLOB sources CONFIGURE_DEPENDS *.cc ../kernels/ops/*/cases.cc)
opserve_library(
  opserve_selftest
  SOURCES ${sources}
  PUBLIC opserve_kernels opserve_reference)
target_compile_options(opserve_selftest PRIVATE -O1) # It waits for the device and the references.
