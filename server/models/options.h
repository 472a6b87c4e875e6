// Where models are, when they are read, and how.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace opserve {

enum class ModelControl { kNone, kPoll, kExplicit };

struct ModelOptions {
  std::filesystem::path root = {};  // A file or a folder. Empty: none.
  std::string only_name = {};       // If given, `root` holds one model, which gets this name.
  bool skip_broken = false;         // At the start. Later, a broken model never stops the server.
  ModelControl control = ModelControl::kNone;
  double poll_seconds = 2;
  std::vector<std::string> load_first = {};  // Under explicit control. "*" stands for all.

  bool fuse = true;  // It also applies to the steps of requests.
  // By a model's name, or by "" for all others: whether its f32 tensors are stored as f16.
  std::map<std::string, bool> half = {};

  bool IsHalf(const std::string& model) const {
    const auto choice = half.find(half.contains(model) ? model : "");
    return choice != half.end() && choice->second;
  }
};

}  // namespace opserve
