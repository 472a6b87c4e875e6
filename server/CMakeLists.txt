find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
# Their CMake packages demand parts that are not used here, like curl.
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)
find_library(CIVETWEB civetweb REQUIRED)

opserve_proto_library(opserve_health_proto ${PROJECT_SOURCE_DIR}/proto grpc/health/v1/health.proto)
opserve_proto_library(opserve_reflection_proto ${PROJECT_SOURCE_DIR}/proto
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
          engine/builder.cc
          engine/engine.cc
          engine/engines.cc
          engine/executable.cc
          engine/job.cc
          engine/resident_tensor.cc
          engine/run_batch.cc
          plan/graph.cc
          plan/passes.cc
          plan/planner.cc
          plan/schedule.cc
          store/regions.cc
          store/tensor_store.cc
  PUBLIC opserve_kernels absl::flat_hash_map absl::flat_hash_set absl::hash absl::node_hash_map
         Threads::Threads)

opserve_library(
  opserve_server
  SOURCES access/access.cc
          access/tls.cc
          access/tokens.cc
          access/watched_files.cc
          metrics/exposition.cc
          metrics/monitor.cc
          metrics/status_server.cc
          models/model.cc
          native/native_api.cc
          native/run.cc
          native/run_chunked.cc
          native/run_stream.cc
          rpc/address.cc
          rpc/call.cc
          rpc/health.cc
          rpc/messages.cc
          rpc/pollers.cc
          rpc/reflection.cc
          rpc/request_stream.cc
          rpc/rpc_server.cc
          rpc/traffic.cc
          service/admission.cc
          service/prepare.cc
          service/service.cc
          service/shares.cc
  PUBLIC opserve_engine opserve_log opserve_model_file opserve_wire
  PRIVATE opserve_health_proto opserve_reflection_proto OpenSSL::Crypto ${CIVETWEB}
          ${PROMETHEUS_CORE})

add_subdirectory(inference)

opserve_program(
  opserved
  SOURCES devices.cc driver_folder.cc flags.cc main.cc
  PRIVATE opserve_inference opserve_server CLI11::CLI11)

set_property(
  SOURCE flags.cc main.cc metrics/exposition.cc native/native_api.cc
  PROPERTY COMPILE_DEFINITIONS OPSERVE_VERSION="${PROJECT_VERSION}")
# It runs once, and takes long to optimise.
set_property(SOURCE flags.cc PROPERTY COMPILE_OPTIONS -O0)
