opserve_test(
  wire_test
  SOURCES framing_test.cc messages_test.cc schema_test.cc
  PRIVATE opserve_wire)
