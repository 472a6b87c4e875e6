find_package(OpenCL REQUIRED)

# The tests are in Python, and find these beside opserved.
add_library(opencl_faults MODULE opencl_faults.cc)
opserve_configure(opencl_faults)
target_include_directories(opencl_faults SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
# The linker that PoCL starts preloads it too, and has no sanitizer.
target_compile_options(opencl_faults PRIVATE -fno-sanitize=all)
target_link_options(opencl_faults PRIVATE -fno-sanitize=all)
set_target_properties(opencl_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

opserve_program(planted_race SOURCES planted_race.cc PRIVATE Threads::Threads)
