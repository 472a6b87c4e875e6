# The C++ client. Its public headers need abseil's status and nothing else. Knows no OpenCL.
opserve_library(
  opserve_client
  SOURCES lib/addresses.cc
          lib/balancer.cc
          lib/block_pool.cc
          lib/call.cc
          lib/client.cc
          lib/control.cc
          lib/credentials.cc
          lib/event_loop.cc
          lib/expr.cc
          lib/operator_methods.cc
          lib/outgoing_request.cc
          lib/region.cc
          lib/replica.cc
          lib/request.cc
          lib/run.cc
          lib/stream.cc
          lib/stream_link.cc
          lib/transport.cc
  PUBLIC opserve_core Threads::Threads
  PRIVATE opserve_wire)
target_include_directories(opserve_client
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
add_library(opserve::client ALIAS opserve_client)
