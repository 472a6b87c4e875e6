find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
# Its CMake package demands parts that are not used here, like curl.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
find_library(MICROHTTPD microhttpd REQUIRED)

# gRPC's own definitions, from a package of scripts/packages.txt. The services are ours: gRPC's
# would answer on threads of their own, outside the server's tokens and limits.
set(go_grpc share/gocode/src/google.golang.org/grpc)
find_path(OPSERVE_GRPC_PROTO_DIR grpc/reflection/v1/reflection.proto
          PATH_SUFFIXES share/grpc-proto ${go_grpc}/debian/missing-sources/grpc/grpc-proto/master
          REQUIRED)
opserve_proto_library(opserve_health_proto ${OPSERVE_GRPC_PROTO_DIR} grpc/health/v1/health.proto)
opserve_proto_library(opserve_reflection_proto ${OPSERVE_GRPC_PROTO_DIR}
                      grpc/reflection/v1/reflection.proto)

opserve_library(
  opserve_log
  SOURCES log.cc
  PUBLIC absl::strings
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::GRPC protobuf::libprotobuf spdlog::spdlog)

# From a pipeline to its results. Knows neither gRPC nor protobuf.
opserve_library(
  opserve_engine
  SOURCES limits.cc
          engine/batch_queue.cc
          engine/batch_runner.cc
          engine/builder.cc
          engine/engine.cc
          engine/engines.cc
          engine/executable.cc
          engine/executable_cache.cc
          engine/fold.cc
          engine/job.cc
          engine/lanes.cc
          engine/profile.cc
          engine/resident_tensor.cc
          engine/run_batch.cc
          engine/slicer.cc
          engine/stages.cc
          engine/transfer_order.cc
          engine/workspace.cc
          plan/model_planner.cc
          plan/onnx_planner.cc
          plan/parts.cc
          plan/pipeline_planner.cc
          plan/planner.cc
          plan/request_plan.cc
          plan/schedule.cc
          store/bus_error_guard.cc
          store/regions.cc
          store/tensor_store.cc
  PUBLIC opserve_import absl::hash absl::node_hash_map Threads::Threads
  PRIVATE PkgConfig::XXHASH)

# Models from their files, and what is counted of them. Knows no front end.
opserve_library(
  opserve_models
  SOURCES images/decoders.cc
          images/image_input.cc
          metrics/statistics.cc
          models/caller_reader.cc
          models/lifecycle.cc
          models/load.cc
          models/model.cc
          models/imported_reader.cc
          models/pipeline_reader.cc
          models/repository.cc
          models/side_files.cc
          models/updater.cc
          models/warm.cc
  PUBLIC opserve_encoded_image opserve_engine opserve_log opserve_model_file)

opserve_library(
  opserve_server
  SOURCES access/access.cc
          access/tls.cc
          access/tokens.cc
          access/watched_files.cc
          metrics/monitor.cc
          metrics/spans.cc
          metrics/tracer.cc
          native/model_methods.cc
          native/native_api.cc
          native/run.cc
          native/run_chunked.cc
          native/run_stream.cc
          rpc/address.cc
          rpc/blocked_connections.cc
          rpc/call.cc
          rpc/health.cc
          rpc/incoming.cc
          rpc/messages.cc
          rpc/pollers.cc
          rpc/reflection.cc
          rpc/request_stream.cc
          rpc/rpc_server.cc
          rpc/traffic.cc
          service/admission.cc
          service/flow.cc
          service/prepare.cc
          service/service.cc
          service/shares.cc
          status/exposition.cc
          status/status_server.cc
  PUBLIC opserve_models opserve_wire
  PRIVATE opserve_health_proto opserve_reflection_proto OpenSSL::Crypto ZLIB::ZLIB ${MICROHTTPD}
          ${PROMETHEUS_CORE})

add_subdirectory(http)
add_subdirectory(inference)
add_subdirectory(rest)

opserve_program(
  opserved
  SOURCES devices.cc driver_folder.cc flags.cc main.cc
  PRIVATE opserve_http opserve_rest opserve_selftest opserve_server CLI11::CLI11)

set_property(
  SOURCE flags.cc main.cc native/native_api.cc status/exposition.cc
  PROPERTY COMPILE_DEFINITIONS OPSERVE_VERSION="${PROJECT_VERSION}")
# It takes long to optimise. With -O0 the linker would give the whole server this file's slow copies
# of the standard library's inline functions.
set_property(SOURCE flags.cc PROPERTY COMPILE_OPTIONS -O1)
