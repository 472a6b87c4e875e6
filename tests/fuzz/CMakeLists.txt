# scripts/fuzz builds these with Clang. Any other build only compiles them, so that they keep up.
option(OPSERVE_FUZZ "Link the fuzzers, with the compiler flags that scripts/fuzz sets" OFF)
set(fuzzers model npy parameters plan wire)

if(NOT OPSERVE_FUZZ)
  list(TRANSFORM fuzzers APPEND _fuzzer.cc)
  opserve_library(
    opserve_fuzz_sources
    SOURCES entry.cc planning.cc ${fuzzers}
    PRIVATE opserve_wire)
  target_compile_options(opserve_fuzz_sources PRIVATE -O0)
  return()
endif()

# Generated code is not under test, and is slow to instrument.
target_compile_options(opserve_proto PRIVATE -O0 -g0 -fno-sanitize=fuzzer-no-link,undefined)

# Validation and planning, without the OpenCL runtime.
file(GLOB planners CONFIGURE_DEPENDS ../../kernels/*.cc ../../kernels/*/*.cc)
list(FILTER planners EXCLUDE REGEX "/kernels/(runtime|tuning)/")
opserve_library(
  opserve_fuzz_planning
  SOURCES planning.cc ${planners} ../../server/limits.cc ../../server/plan/graph.cc
          ../../server/plan/passes.cc ../../server/plan/schedule.cc
  PUBLIC opserve_core
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::int128)

add_custom_target(fuzzers)
foreach(name IN LISTS fuzzers)
  opserve_program(
    ${name}_fuzzer
    SOURCES entry.cc ${name}_fuzzer.cc
    PRIVATE opserve_fuzz_planning opserve_model_file opserve_npy opserve_wire)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name}_fuzzer)
endforeach()
