find_package(OpenCL REQUIRED GLOBAL)

add_library(opserve_kernels INTERFACE)
target_compile_definitions(opserve_kernels INTERFACE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(opserve_kernels INTERFACE opserve_core OpenCL::OpenCL)
