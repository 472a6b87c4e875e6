// The models of the Open Inference Protocol: every operator, and every loaded pipeline.
// A pipeline hides the operator of the same name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/inference/statistics.h"
#include "server/models/model.h"

namespace opserve::oip {

inline constexpr char kModelVersion[] = "1";

struct Entry {
  const OperatorInfo* op = nullptr;  // Null for a pipeline.
  // An operator's are only its most usual type and rank.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> labels;  // For the last axis of the first output, or none.
  // The most bytes that one sample adds to a message, or 0 unless each port is a row of samples.
  int64_t sample_bytes = 0;
  mutable Statistics statistics;
};

// Thread-safe.
class Catalog {
 public:
  explicit Catalog(const Models& models);

  // `version` may be empty.
  absl::StatusOr<const Entry*> Find(const std::string& name, const std::string& version) const;

  const std::map<std::string, Entry>& entries() const { return entries_; }

 private:
  std::map<std::string, Entry> entries_;
};

}  // namespace opserve::oip
