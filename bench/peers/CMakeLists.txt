# The programs that opserve's data path is measured beside.
opserve_library(opserve_peer_timing SOURCES timing.cc PUBLIC absl::statusor PRIVATE absl::str_format)

opserve_program(pinned_copies SOURCES pinned_copies.cc PRIVATE opserve_kernels opserve_peer_timing)

find_program(OPSERVE_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)
set(out ${PROJECT_BINARY_DIR}/generated)
opserve_proto_library(opserve_echo_proto ${CMAKE_CURRENT_SOURCE_DIR} echo.proto)
add_custom_command(
  OUTPUT ${out}/echo.grpc.pb.cc ${out}/echo.grpc.pb.h
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --grpc_out=${out}
          --plugin=protoc-gen-grpc=${OPSERVE_GRPC_PLUGIN} echo.proto
  DEPENDS echo.proto)
target_sources(opserve_echo_proto PRIVATE ${out}/echo.grpc.pb.cc)
target_link_libraries(opserve_echo_proto PUBLIC PkgConfig::GRPC)

opserve_program(grpc_echo SOURCES grpc_echo.cc PRIVATE opserve_echo_proto opserve_peer_timing)
