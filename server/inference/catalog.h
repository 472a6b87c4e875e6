// The models of the Open Inference Protocol: every operator, and every loaded model.
// A model hides the operator of the same name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/models/repository.h"

namespace opserve::oip {

struct Entry {
  // An operator's has only a name, statistics, and ports of their most usual type and rank.
  ModelPtr model;
  const OperatorInfo* op = nullptr;  // Null for a loaded model.

  const char* platform() const;
  // The most bytes that one sample adds to a message, or 0 unless each port is a row of samples.
  int64_t sample_bytes() const;
};

// Thread-safe.
class Catalog {
 public:
  explicit Catalog(const Repository& models);

  // `version` may be empty.
  absl::StatusOr<Entry> Find(const std::string& name, const std::string& version) const;

  // Each version of each, by name.
  std::vector<Entry> All() const;

 private:
  const Repository& models_;
  std::map<std::string, Entry> operators_;
};

}  // namespace opserve::oip
