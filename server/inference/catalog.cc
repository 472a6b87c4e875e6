#include "server/inference/catalog.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "opserve/errors.h"

namespace opserve::oip {
namespace {

Port UsualPort(const OperatorInfo& info, absl::string_view name) {
  size_t rank = 4;
  if (absl::EndsWith(name, "bias")) {
    rank = 1;
  } else if (name == "pointwise_weights" || (name == "weights" && info.name == "pointwise_conv")) {
    rank = 2;
  }
  return {std::string(name), {DType::kF32, Shape(rank, -1)}};
}

absl::Status ModelNotFound(const std::string& message) {
  return WithReason(absl::NotFoundError(message), Reason::kModelNotFound);
}

}  // namespace

Catalog::Catalog(const Models& models) {
  for (const OperatorInfo& info : Operators()) {
    Entry& entry = entries_[std::string(info.name)];
    entry.op = &info;
    for (const OperandInfo& operand : info.operands) {
      entry.inputs.push_back(UsualPort(info, operand.name));
    }
    entry.outputs.push_back(UsualPort(info, "y"));
  }
  for (const auto& [name, model] : models) {
    entries_[name].inputs = model.inputs;
    entries_[name].outputs = model.outputs;
  }
}

absl::StatusOr<const Entry*> Catalog::Find(const std::string& name,
                                           const std::string& version) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    const auto key = [](std::string* text, const auto& entry) { text->append(entry.first); };
    return ModelNotFound(absl::StrCat("there is no model \"", Printable(name), "\"; there are ",
                                      absl::StrJoin(entries_, ", ", key)));
  }
  if (!version.empty() && version != kModelVersion) {
    return ModelNotFound(absl::StrCat("the model ", name, " has no version \"", Printable(version),
                                      "\", only ", kModelVersion));
  }
  return &found->second;
}

}  // namespace opserve::oip
