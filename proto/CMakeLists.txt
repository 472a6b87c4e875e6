# pkg-config, because gRPC's CMake package on Debian and Ubuntu demands every language's plugin.
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)
find_package(Protobuf REQUIRED GLOBAL)

# opserve_proto_library(NAME ROOT file.proto...): the messages of files that lie under ROOT.
# Client and server frame their calls themselves, so no service stubs are generated.
function(opserve_proto_library name root)
  set(out ${PROJECT_BINARY_DIR}/generated)
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE protos)
  list(TRANSFORM ARGN REPLACE "(.*)\\.proto$" "${out}/\\1.pb.cc" OUTPUT_VARIABLE sources)
  list(TRANSFORM ARGN REPLACE "(.*)\\.proto$" "${out}/\\1.pb.h" OUTPUT_VARIABLE headers)
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc --proto_path=${root} --cpp_out=${out} ${protos}
    DEPENDS ${protos})
  add_library(${name} STATIC ${sources})
  # The generated files share the names of their tables, so they cannot be compiled as one.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
  if(OPSERVE_SANITIZE MATCHES thread) # Protobuf's maps would get a layout unlike its library's.
    target_compile_options(${name} INTERFACE -U__SANITIZE_THREAD__)
  endif()
endfunction()

opserve_proto_library(
  opserve_proto
  ${CMAKE_CURRENT_SOURCE_DIR}
  opserve/v1/error.proto
  opserve/v1/info.proto
  opserve/v1/model.proto
  opserve/v1/operators.proto
  opserve/v1/pipeline.proto
  opserve/v1/service.proto
  opserve/v1/tensor.proto)
