opserve_library(
  opserve_test_fixture
  SOURCES fixture.cc
  PUBLIC opserve_test_server GTest::gmock)

foreach(side IN ITEMS client server)
  file(GLOB sources CONFIGURE_DEPENDS ${side}_*_test.cc)
  if(sources)
    opserve_test(
      ${side}_integration_test
      SOURCES ${sources}
      PRIVATE opserve_test_fixture opserve_npy opserve_reference opserve_wire)
  endif()
endforeach()
