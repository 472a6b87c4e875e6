// Subcommands as plain data, so that only parser.cc needs the parsing library.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace opserve::cli {

struct Parameter {
  enum class Kind { kFlag, kSwitch, kPositional };

  // With underscores. Users write a flag with dashes or underscores.
  std::string name;
  std::string help;
  std::string syntax = {};  // Of the value, for the help.
  std::string default_value = {};
  Kind kind = Kind::kFlag;
  bool required = false;
  bool repeated = false;
  char letter = 0;  // A short name, if not 0.
};

Parameter Switch(std::string name, std::string help);
Parameter Positional(std::string name, std::string help);

// "keep-dims" for "keep_dims".
std::string Dashed(absl::string_view name);

// The values of a command's parameters. Errors name the flag.
class Arguments {
 public:
  struct Value {
    std::vector<std::string> given;
    std::string default_value;
  };
  explicit Arguments(std::map<std::string, Value> values) : values_(std::move(values)) {}

  // Whether the user gave it.
  bool Has(const std::string& name) const { return !All(name).empty(); }
  std::vector<std::string> All(const std::string& name) const;

  // What the user gave, or else the default.
  std::string Text(const std::string& name) const;
  bool Enabled(const std::string& name) const;
  absl::StatusOr<int64_t> Integer(const std::string& name, int64_t min, int64_t max) const;
  absl::StatusOr<double> Number(const std::string& name, double min, double max) const;

 private:
  std::map<std::string, Value> values_;
};

// It has either `run` or `subcommands`.
struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples = {};  // Without the program's name.
  std::vector<Parameter> parameters = {};
  std::function<absl::Status(const Arguments&)> run = {};
  std::vector<Command> subcommands = {};

  Command& Add(const std::vector<Parameter>& more);
};

// Parses the command line and runs the command that it names. Prints a failure as one line, and
// gives the exit status: 0, 1 if the command failed, or 2 if the command line is malformed.
int ParseAndRun(const Command& program, std::vector<std::string> words);

}  // namespace opserve::cli
