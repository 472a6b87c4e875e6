find_package(GTest CONFIG REQUIRED)

# PoCL takes about a second for each program, so every test of every build shares one cache.
set(OPSERVE_TEST_CACHE
    ${PROJECT_SOURCE_DIR}/build/test-cache
    CACHE PATH "XDG_CACHE_HOME of the tests")

# PoCL takes up to a minute to optimise one of the GPU's programs, which no user runs on it.
set(OPSERVE_QUICK_BUILDS POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)

# opserve_test(NAME SOURCES ... [PRIVATE deps...]): one GoogleTest program, and one CTest test.
function(opserve_test name)
  opserve_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O1) # Tests spend their time compiling, not running.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${OPSERVE_TEST_CACHE})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
