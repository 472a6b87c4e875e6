// Commands on CLI11.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/command.h"

namespace opserve::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kMalformed = 2;

int Fail(int exit_status, absl::string_view message) {
  std::cout.flush();
  std::cerr << "opserve: " << absl::StrReplaceAll(message, {{"\n", " "}}) << '\n';
  return exit_status;
}

std::string OptionName(const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::kPositional) return parameter.name;
  return "--" + Dashed(parameter.name);
}

std::string CheckBool(const std::string& text) {
  bool value = false;
  return absl::SimpleAtob(text, &value) ? "" : "must be true or false";
}

void Declare(const Parameter& parameter, CLI::App& app) {
  std::string names = OptionName(parameter);
  if (parameter.letter != 0) names = std::string{'-', parameter.letter, ','} + names;
  CLI::Option* option = parameter.kind == Parameter::Kind::kSwitch
                            ? app.add_flag(names)->check(CheckBool)
                            : app.add_option(names);
  option->description(parameter.help)->type_name(parameter.syntax)->required(parameter.required);
  if (parameter.kind != Parameter::Kind::kSwitch) option->default_str(parameter.default_value);
  if (parameter.repeated) {
    option->take_all()->allow_extra_args(parameter.kind == Parameter::Kind::kPositional);
  }
}

void Declare(const Command& command, CLI::App& app) {
  app.footer(
      absl::StrCat("Examples:\n  opserve ", absl::StrJoin(command.examples, "\n  opserve ")));
  for (const Parameter& parameter : command.parameters) Declare(parameter, app);
  // An unknown subcommand is let through, so that Run can say which there are.
  app.allow_extras(!command.subcommands.empty())->require_subcommand(0, 1);
  for (const Command& subcommand : command.subcommands) {
    Declare(subcommand, *app.add_subcommand(Dashed(subcommand.name), subcommand.summary));
  }
}

// The words as CLI11 wants them: last first, and names with dashes. It would take the word after
// "--axes=" for the value, so the empty value becomes a word.
std::vector<std::string> Normalize(const Command& program, std::vector<std::string> words) {
  std::vector<std::string> normal;
  const Command* command = &program;
  for (std::string& word : words) {
    for (const Command& subcommand : command->subcommands) {
      if (word != subcommand.name && word != Dashed(subcommand.name)) continue;
      word = Dashed(subcommand.name);
      command = &subcommand;
      break;
    }
    if (absl::StartsWith(word, "--")) {
      const auto equals = std::ranges::find(word, '=');
      std::replace(word.begin(), equals, '_', '-');
      if (word.end() - equals == 1) {
        normal.emplace_back(word.begin(), equals);
        word.clear();
      }
    }
    normal.push_back(std::move(word));
  }
  std::ranges::reverse(normal);
  return normal;
}

int Run(const Command& command, const CLI::App& app) {
  if (command.run) {
    std::map<std::string, Arguments::Value> values;
    for (const Parameter& parameter : command.parameters) {
      values[parameter.name] = {app.get_option(OptionName(parameter))->results(),
                                parameter.default_value};
    }
    const absl::Status status = command.run(Arguments(std::move(values)));
    if (!status.ok()) return Fail(kFailed, status.message());
    return std::cout.flush() ? 0 : Fail(kFailed, "cannot write to standard output");
  }

  const std::vector<std::string> unknown = app.remaining();
  std::vector<std::string> names;
  for (const Command& subcommand : command.subcommands) {
    const CLI::App* chosen = app.get_subcommand(names.emplace_back(Dashed(subcommand.name)));
    if (chosen->parsed() && unknown.empty()) return Run(subcommand, *chosen);
  }
  return Fail(kMalformed,
              absl::StrCat("expected a command",
                           unknown.empty() ? "" : absl::StrCat(", not \"", unknown.front(), "\""),
                           "; there are ", absl::StrJoin(names, ", "), " (see --help)"));
}

}  // namespace

int ParseAndRun(const Command& program, std::vector<std::string> words) {
  CLI::App app(program.summary, program.name);
  try {
    app.set_version_flag("--version", program.name + " " OPSERVE_VERSION);
    app.get_formatter()->column_width(40);
    Declare(program, app);
    app.parse(Normalize(program, std::move(words)));
    return Run(program, app);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    return Fail(kMalformed, absl::StrCat(error.what(), " (see --help)"));
  } catch (const std::exception& error) {
    return Fail(kFailed, error.what());
  }
}

}  // namespace opserve::cli
