// Runs a folder of cases (see case.h) through the real server and client.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/status_macros.h"
#include "tests/conformance/case.h"
#include "tests/support/test_server.h"

namespace opserve::conformance {
namespace {

constexpr char kUsage[] =
    "usage: conformance [FOLDER] [--required] [--every=N] [--server=ADDRESS | -- "
    "FLAGS_OF_OPSERVED...]";
constexpr int kSkipped = 77;

struct Arguments {
  std::filesystem::path folder = OPSERVE_VECTORS;
  bool required = false;
  int every = 1;  // One case in so many runs.
  std::string server;
  std::vector<std::string> server_flags;
};

absl::StatusOr<Arguments> ParseArguments(std::span<char*> words) {
  Arguments arguments;
  const char* ci = std::getenv("CI");
  arguments.required = ci != nullptr && std::string(ci) == "true";
  for (size_t i = 0; i < words.size(); ++i) {
    absl::string_view word = words[i];
    if (word == "--" && arguments.server.empty()) {
      const std::span<char*> rest = words.subspan(i + 1);
      arguments.server_flags.assign(rest.begin(), rest.end());
      break;
    }
    if (word == "--required") {
      arguments.required = true;
    } else if (absl::ConsumePrefix(&word, "--every=")) {
      if (!absl::SimpleAtoi(word, &arguments.every) || arguments.every < 1) return Invalid(kUsage);
    } else if (absl::ConsumePrefix(&word, "--server=")) {
      arguments.server = std::string(word);
    } else if (absl::StartsWith(word, "-")) {
      return Invalid(kUsage);
    } else {
      arguments.folder = words[i];
    }
  }
  return arguments;
}

struct Tally {
  int passed = 0;
  int failed = 0;
};

void RunFile(const Client& client, const std::filesystem::path& path, int every, Tally& tally) {
  std::ifstream file(path);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (absl::StripAsciiWhitespace(line).empty() || (number - 1) % every != 0) continue;
    const absl::StatusOr<Case> test = ParseCase(line);
    const absl::Status verdict =
        test.ok() ? Compare(*test, client.Apply(test->operation, test->operands)) : test.status();
    ++(verdict.ok() ? tally.passed : tally.failed);
    if (verdict.ok()) continue;
    std::cout << "FAILED " << path.filename().string() << ":" << number << " "
              << (test.ok() ? test->name : "(unreadable)") << ": " << verdict.message() << "\n";
  }
  if (!file.eof()) {
    ++tally.failed;
    std::cout << "FAILED to read " << path.string() << "\n";
  }
}

absl::StatusOr<int> Run(std::span<char*> words) {
  ASSIGN_OR_RETURN(const Arguments arguments, ParseArguments(words));
  const std::string folder = arguments.folder.lexically_normal();
  std::error_code error;
  const std::filesystem::directory_iterator entries(folder, error);
  if (error) {
    if (arguments.required)
      return Invalid("the cases are required: ", folder, ": ", error.message());
    std::cout << "Skipped the conformance cases: " << folder << ": " << error.message() << "\n";
    return kSkipped;
  }
  std::vector<std::filesystem::path> files;
  for (const auto& entry : entries) {
    if (entry.path().extension() == ".jsonl") files.push_back(entry.path());
  }
  std::ranges::sort(files);

  std::unique_ptr<testing::TestServer> server;
  if (arguments.server.empty()) {
    ASSIGN_OR_RETURN(server, testing::TestServer::Start(arguments.server_flags));
  }
  ASSIGN_OR_RETURN(
      const Client client,
      Client::Connect(server ? server->address() : arguments.server, {.retry = false}));
  ASSIGN_OR_RETURN(const ServerInfo info, client.GetInfo());
  for (const ServerInfo::Device& device : info.devices) {
    std::cout << "Device: " << device.name << " (" << device.platform << ")\n";
  }

  Tally tally;
  for (const std::filesystem::path& path : files) RunFile(client, path, arguments.every, tally);
  if (tally.passed + tally.failed == 0) return Invalid("no .jsonl file in ", folder, " has a case");
  if (tally.failed > 0 && server) std::cout << "The server's log:\n" << server->Log();
  std::cout << tally.passed << " passed, " << tally.failed << " failed\n";
  return tally.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace opserve::conformance

int main(int argc, char** argv) {
  const absl::StatusOr<int> code = opserve::conformance::Run(std::span(argv, argc).subspan(1));
  if (!code.ok()) std::cerr << "conformance: " << code.status().message() << "\n";
  return code.value_or(EXIT_FAILURE);
}
