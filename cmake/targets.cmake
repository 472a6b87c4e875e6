# How every target of the project is compiled.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(OPSERVE_CCACHE ccache)
if(OPSERVE_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, checkouts in different folders share their cache entries.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${OPSERVE_CCACHE})
endif()

function(opserve_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${OPSERVE_WERROR})
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU) # GCC takes the sources of a unity build for headers.
    set_target_properties(${target} PROPERTIES UNITY_BUILD_CODE_BEFORE_INCLUDE
                                               "#pragma GCC diagnostic ignored \"-Wsubobject-linkage\"")
  endif()
  if(OPSERVE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${OPSERVE_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${OPSERVE_SANITIZE})
  endif()
endfunction()

# opserve_library(NAME SOURCES ... [PUBLIC deps...] [PRIVATE deps...])
function(opserve_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  opserve_configure(${name})
endfunction()

# opserve_program(NAME SOURCES ... [PRIVATE deps...])
function(opserve_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PRIVATE" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_PRIVATE})
  opserve_configure(${name})
endfunction()

# opserve_name_list(HEADER MACRO two_words...) generates a header where MACRO(X) is X(TwoWords)...
function(opserve_name_list header macro)
  set(calls "")
  foreach(name IN LISTS ARGN)
    string(REGEX MATCHALL "[a-z0-9]+" words ${name})
    string(APPEND calls " X(")
    foreach(word IN LISTS words)
      string(SUBSTRING ${word} 0 1 first)
      string(SUBSTRING ${word} 1 -1 rest)
      string(TOUPPER ${first} first)
      string(APPEND calls ${first}${rest})
    endforeach()
    string(APPEND calls ")")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${header}
       CONTENT "#pragma once\n#define ${macro}(X)${calls}\n")
endfunction()
