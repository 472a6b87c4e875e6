find_package(Boost 1.81 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS SSL)

opserve_library(
  opserve_http
  SOURCES connection.cc http_server.cc tls_contexts.cc
  PUBLIC opserve_server
  PRIVATE Boost::headers OpenSSL::SSL opserve_npy)
# Asio takes long to parse and to optimise, and its time goes to the system's calls anyway.
set_target_properties(opserve_http PROPERTIES UNITY_BUILD ON)
target_compile_options(opserve_http PRIVATE -O1)
