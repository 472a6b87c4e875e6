# Every program that bench/run needs.
add_custom_target(benchmarks)
add_subdirectory(peers)
add_dependencies(benchmarks grpc_echo opserve opserved pinned_copies)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/kernels/CMakeLists.txt)
  add_subdirectory(kernels)
  get_directory_property(programs DIRECTORY kernels BUILDSYSTEM_TARGETS)
  add_dependencies(benchmarks ${programs})
endif()
