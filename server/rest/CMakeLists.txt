file(READ openapi.json description)
string(REPLACE "\"version\": \"\"" "\"version\": \"${PROJECT_VERSION}\"" description "${description}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/server/rest/openapi.h
     CONTENT "#pragma once\ninline constexpr char kOpenApi[] = R\"json(@description@)json\";\n" @ONLY)

opserve_library(
  opserve_rest
  SOURCES classify.cc infer_request.cc infer_response.cc inflate.cc json.cc rest_api.cc routes.cc
  PUBLIC opserve_inference
  PRIVATE nlohmann_json::nlohmann_json opserve_encoded_image ZLIB::ZLIB)
