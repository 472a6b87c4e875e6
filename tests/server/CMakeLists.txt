file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
opserve_test(
  server_test
  SOURCES ${sources}
  PRIVATE opserve_server)
