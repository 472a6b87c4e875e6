file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
opserve_test(
  graph_test
  SOURCES ${sources}
  PRIVATE opserve_import)
