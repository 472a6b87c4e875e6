#include "formats/triton_config.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/status_macros.h"
#include "formats/model_folder.h"
#include "formats/triton_config.pb.h"

namespace opserve {
namespace {

// The parser warns of each field that it skips, and quotes its name last.
class SkippedFields : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    status.Update(Invalid("line ", line + 1, ", column ", column + 1, ": ", message));
  }
  void AddWarning(int /*line*/, int /*column*/, const std::string& message) override {
    const std::vector<std::string> parts = absl::StrSplit(message, '"');
    const std::string& name = parts[std::max<size_t>(parts.size(), 2) - 2];
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }

  absl::Status status;
  std::vector<std::string> names;
};

}  // namespace

absl::StatusOr<TritonConfig> ReadTritonConfig(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path, Comments::kAfterHash));
  SkippedFields skipped;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&skipped);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(32);
  triton::Config message;
  if (!parser.ParseFromString(text, &message)) {
    return Invalid(path.string(), ": ", skipped.status.message());
  }
  const triton::VersionPolicy& policy = message.version_policy();
  TritonConfig config{message.default_model_filename(),
                      {},
                      {policy.specific().versions().begin(), policy.specific().versions().end()},
                      std::move(skipped.names)};
  for (const triton::Output& output : message.output()) {
    if (!output.label_filename().empty()) config.label_files[output.name()] = output.label_filename();
  }
  return config;
}

}  // namespace opserve
