// The models of the Open Inference Protocol: every operator, and every loaded model.
// A model hides the operator of the same name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/inference/statistics.h"
#include "server/models/model.h"

namespace opserve::oip {

struct Entry {
  const OperatorInfo* op = nullptr;  // Null for a loaded model.
  const char* platform = "opserve_operator";
  std::string version = "1";
  // An operator's are only its most usual type and rank.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> labels;  // For the last axis of that output, or none.
  std::string labelled_output;
  // The most bytes that one sample adds to a message, or 0 unless each port is a row of samples.
  int64_t sample_bytes = 0;
  mutable Statistics statistics;
};

// Thread-safe.
class Catalog {
 public:
  Catalog(const Models& models, BrokenModels broken);

  // `version` may be empty.
  absl::StatusOr<const Entry*> Find(const std::string& name, const std::string& version) const;

  const std::map<std::string, Entry>& entries() const { return entries_; }
  const BrokenModels& broken() const { return broken_; }

 private:
  std::map<std::string, Entry> entries_;
  const BrokenModels broken_;
};

}  // namespace opserve::oip
