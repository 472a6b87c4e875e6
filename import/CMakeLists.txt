# Each folder turns one format into a graph, and knows no device.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MINIZIP REQUIRED IMPORTED_TARGET GLOBAL minizip)

file(GLOB op_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/onnx/ops onnx/ops/*.cc)
list(TRANSFORM op_files REPLACE "\\.cc$" "")
opserve_name_list(import/onnx/op_files.h FOR_EACH_OP_FILE ${op_files})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
opserve_library(
  opserve_import
  SOURCES ${sources}
  PUBLIC opserve_graph
  PRIVATE opserve_npy PkgConfig::MINIZIP PkgConfig::XXHASH)
target_include_directories(opserve_import SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR}
                                                         PUBLIC ${FLATBUFFERS_INCLUDE_DIR})
# So that its headers need no library.
target_compile_definitions(opserve_import PUBLIC FLATBUFFERS_LOCALE_INDEPENDENT=0)
