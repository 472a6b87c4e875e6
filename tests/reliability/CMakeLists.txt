find_package(OpenCL REQUIRED)

# The tests are in Python, and find these beside opserved.
add_library(opencl_faults MODULE opencl_faults.cc)
opserve_configure(opencl_faults)
target_include_directories(opencl_faults SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
set_target_properties(opencl_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

opserve_program(planted_race SOURCES planted_race.cc PRIVATE Threads::Threads)

opserve_library(opserve_grpc_order SOURCES grpc_order.cc PRIVATE PkgConfig::GRPC)
if(OPSERVE_SANITIZE MATCHES thread)
  target_link_libraries(opserved PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,opserve_grpc_order>)
endif()
