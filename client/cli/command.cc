#include "client/cli/command.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "core/printable.h"
#include "core/status_macros.h"

namespace opserve::cli {

Parameter Switch(std::string name, std::string help) {
  return {.name = std::move(name), .help = std::move(help), .kind = Parameter::Kind::kSwitch};
}

Parameter Positional(std::string name, std::string help) {
  return {.name = std::move(name),
          .help = std::move(help),
          .kind = Parameter::Kind::kPositional,
          .required = true};
}

std::string Dashed(absl::string_view name) { return absl::StrReplaceAll(name, {{"_", "-"}}); }

std::vector<std::string> Arguments::All(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second.given;
}

std::string Arguments::Text(const std::string& name) const {
  const Value& value = values_.at(name);
  return value.given.empty() ? value.default_value : value.given.back();
}

bool Arguments::Enabled(const std::string& name) const {
  bool enabled = false;
  return Has(name) && absl::SimpleAtob(Text(name), &enabled) && enabled;
}

absl::StatusOr<int64_t> Arguments::Integer(const std::string& name, int64_t min,
                                           int64_t max) const {
  int64_t value = 0;
  if (absl::SimpleAtoi(Text(name), &value) && value >= min && value <= max) return value;
  return Invalid("--", Dashed(name), " is \"", Printable(Text(name)),
                 "\", but must be a whole number from ", min, " to ", max);
}

absl::StatusOr<double> Arguments::Number(const std::string& name, double min, double max) const {
  double value = 0;
  if (absl::SimpleAtod(Text(name), &value) && value >= min && value <= max) return value;
  return Invalid("--", Dashed(name), " is \"", Printable(Text(name)),
                 "\", but must be a number from ", min, " to ", max);
}

Command& Command::Add(const std::vector<Parameter>& more) {
  parameters.insert(parameters.end(), more.begin(), more.end());
  return *this;
}

}  // namespace opserve::cli
