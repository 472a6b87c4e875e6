find_package(nlohmann_json CONFIG REQUIRED)

opserve_program(
  kernels_bench
  SOURCES main.cc workload.cc
  PRIVATE opserve_kernels opserve_reference nlohmann_json::nlohmann_json)
