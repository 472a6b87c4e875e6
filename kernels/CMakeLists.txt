# Operators as OpenCL kernels, and the runtime that launches them. Knows no gRPC or protobuf.
find_package(OpenCL REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl *params.h
     ops/map/functions.h)
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS *.cc)
list(FILTER host_sources EXCLUDE REGEX "/(cases|reference)\\.cc$") # Those belong to selftest/.

# The registries of operators, references and cases all come from this list of the folders in ops/.
file(GLOB op_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ops ops/*/op.cc)
list(TRANSFORM op_files REPLACE "/op.cc$" "")
opserve_name_list(kernels/op_folders.h FOR_EACH_OP_FOLDER ${op_files})

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} "-DFILES=${device_sources}" -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${device_sources} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
# So that a change to a kernel compiles nothing else.
set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

opserve_library(
  opserve_kernels
  SOURCES ${host_sources} ${embedded}
  PUBLIC opserve_core OpenCL::OpenCL Threads::Threads
  PRIVATE PkgConfig::XXHASH absl::inlined_vector absl::int128)
target_compile_definitions(opserve_kernels PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_include_directories(opserve_kernels SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
