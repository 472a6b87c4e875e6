// How models are read.
#pragma once

#include <map>
#include <string>

namespace opserve {

struct ModelOptions {
  bool fuse = true;
  // By a model's name, or by "" for all others: whether its f32 tensors are stored as f16.
  std::map<std::string, bool> half = {};

  bool IsHalf(const std::string& model) const {
    const auto choice = half.find(half.contains(model) ? model : "");
    return choice != half.end() && choice->second;
  }
};

}  // namespace opserve
