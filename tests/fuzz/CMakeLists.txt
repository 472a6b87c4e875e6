set(fuzzers image inference model npy onnx parameters plan tflite wire)

opserve_library(
  opserve_fuzz
  SOURCES entry.cc planning.cc slices.cc
  PUBLIC opserve_inference opserve_npy)
target_compile_options(opserve_fuzz PRIVATE -O0)

# Only the preset "asan" can link them. Other builds compile them, so that they keep up.
if(NOT OPSERVE_SANITIZE MATCHES fuzzer)
  list(TRANSFORM fuzzers APPEND _fuzzer.cc)
  target_sources(opserve_fuzz PRIVATE ${fuzzers})
  set_source_files_properties(${fuzzers} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  return()
endif()

foreach(name IN LISTS fuzzers)
  opserve_program(${name}_fuzzer SOURCES ${name}_fuzzer.cc PRIVATE opserve_fuzz)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
