#include "formats/model_folder.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/file.h"

namespace opserve {
namespace {

namespace fs = std::filesystem;

bool LiesIn(const fs::path& folder, const fs::path& file) {
  const fs::path inside = file.lexically_relative(folder);
  return !inside.empty() && *inside.begin() != "..";
}

}  // namespace

absl::StatusOr<fs::path> PathInside(const fs::path& model_file, const std::string& name) {
  const fs::path folder = model_file.has_parent_path() ? model_file.parent_path() : ".";
  std::error_code error;
  const fs::path root = fs::weakly_canonical(folder, error);
  const fs::path real = fs::weakly_canonical(root / name, error);
  if (error) return Invalid("cannot read \"", Printable(name), "\": ", error.message());
  if (!LiesIn(root, real) && !LiesIn(fs::canonical(model_file, error).parent_path(), real)) {
    return Invalid("the file \"", Printable(name), "\" lies outside the model's folder");
  }
  return folder / name;
}

absl::StatusOr<std::string> ReadText(const fs::path& path, Comments comments) {
  ASSIGN_OR_RETURN(const Bytes bytes, ReadFile(path));
  return DecodeText(path.string(), AsText(bytes), comments);
}

absl::StatusOr<std::vector<std::string>> ParseLabels(const std::string& name,
                                                     absl::string_view bytes) {
  ASSIGN_OR_RETURN(const std::string text, DecodeText(name, bytes, Comments::kNone));
  std::vector<std::string> labels;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n')) {
    labels.emplace_back(absl::StripAsciiWhitespace(line));
  }
  if (labels.back().empty()) return Invalid(name, " holds no labels");
  return labels;
}

absl::StatusOr<std::vector<std::string>> ReadLabels(const fs::path& model_file,
                                                    const std::string& name) {
  ASSIGN_OR_RETURN(const fs::path path, PathInside(model_file, name));
  ASSIGN_OR_RETURN(const Bytes bytes, ReadFile(path));
  return ParseLabels(path.string(), AsText(bytes));
}

}  // namespace opserve
