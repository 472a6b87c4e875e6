opserve_proto_library(opserve_inference_proto ${PROJECT_SOURCE_DIR}/proto inference/inference.proto
                      inference/model_config.proto)

opserve_library(
  opserve_inference
  SOURCES catalog.cc
          classes.cc
          contents.cc
          control.cc
          decode.cc
          describe.cc
          encode.cc
          infer.cc
          inference.cc
          inference_api.cc
          parameters.cc
  PUBLIC opserve_server opserve_inference_proto)

set_property(SOURCE control.cc PROPERTY COMPILE_DEFINITIONS OPSERVE_VERSION="${PROJECT_VERSION}")
