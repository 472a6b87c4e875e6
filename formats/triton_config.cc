#include "formats/triton_config.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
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
  void AddError(int line, int /*column*/, const std::string& message) override {
    status.Update(Invalid("line ", line + 1, ": ", message));
  }
  void AddWarning(int /*line*/, int /*column*/, const std::string& message) override {
    const std::vector<std::string> parts = absl::StrSplit(message, '"');
    const std::string& name = parts[std::max<size_t>(parts.size(), 2) - 2];
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }

  absl::Status status;
  std::vector<std::string> names;
};

// The parser can skip an unknown list of messages only after a colon, which Triton's users omit. It
// cannot skip an empty list at all, nor a separator after a field, so those are dropped.
std::string WithSkippableLists(const std::string& text) {
  namespace io = google::protobuf::io;
  io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  SkippedFields unreported;  // The parser will find the same errors.
  io::Tokenizer tokens(&input, &unreported);
  tokens.set_comment_style(io::Tokenizer::SH_COMMENT_STYLE);
  tokens.set_allow_f_after_float(true);
  std::string result;
  size_t field = 0;        // Where the latest name starts.
  std::string open = "{";  // The brackets round the token.
  while (tokens.Next()) {
    const io::Tokenizer::Token& before = tokens.previous();
    if (tokens.current().text == "[" && before.type == io::Tokenizer::TYPE_IDENTIFIER)
      result += ':';
    result.append(tokens.current().line - before.line, '\n');
    if (tokens.current().type == io::Tokenizer::TYPE_IDENTIFIER) field = result.size();
    const std::string& token = tokens.current().text;
    if (token == "[" || token == "{") open += token;
    if ((token == "]" || token == "}") && open.size() > 1) open.pop_back();
    if (open.back() == '[' || (token != "," && token != ";")) result += " " + token;
    if (before.text == "[" && token == "]") result.resize(field);
  }
  return result;
}

}  // namespace

absl::StatusOr<TritonConfig> ReadTritonConfig(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path, Comments::kAfterHash));
  SkippedFields skipped;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&skipped);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(32);
  triton::Config message;
  if (!parser.ParseFromString(WithSkippableLists(text), &message)) {
    return Invalid(path.string(), ": ", skipped.status.message());
  }
  const triton::VersionPolicy& policy = message.version_policy();
  TritonConfig config{message.default_model_filename(),
                      {},
                      {policy.specific().versions().begin(), policy.specific().versions().end()},
                      std::move(skipped.names)};
  if (policy.has_latest()) config.latest = std::max(policy.latest().num_versions(), 1U);
  for (const triton::Input& input : message.input()) {
    if (input.format() == triton::Input::FORMAT_NCHW) config.layouts[input.name()] = Layout::kNchw;
    if (input.format() == triton::Input::FORMAT_NHWC) config.layouts[input.name()] = Layout::kNhwc;
  }
  for (const triton::Output& output : message.output()) {
    if (!output.label_filename().empty())
      config.label_files[output.name()] = output.label_filename();
  }
  return config;
}

}  // namespace opserve
