# The load generator, which the benchmarks use too.
opserve_library(
  opserve_load
  SOURCES load.cc placement.cc
  PUBLIC opserve::client
  PRIVATE Threads::Threads)

find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

opserve_program(
  opserve
  SOURCES bench_command.cc
          command.cc
          compare_command.cc
          computation.cc
          connect.cc
          fit_picture.cc
          main.cc
          model_commands.cc
          model_input.cc
          operand.cc
          operator_computation.cc
          parser.cc
          picture_input.cc
          pipeline_computation.cc
          profile_command.cc
          server_commands.cc
          summary.cc
  PRIVATE opserve_image opserve_load opserve_model_file CLI11::CLI11 nlohmann_json::nlohmann_json)
# CLI11 is slow to optimise, and parses a few words once.
set_source_files_properties(parser.cc PROPERTIES COMPILE_OPTIONS -O0
                                                 COMPILE_DEFINITIONS OPSERVE_VERSION="${PROJECT_VERSION}")
