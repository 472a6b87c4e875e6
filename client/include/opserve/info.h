// What a server says about itself and its models.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "opserve/tensor_spec.h"

namespace opserve {

struct ServerInfo {
  struct Device {
    int index = 0;  // As `opserved --list_devices` numbers it.
    std::string name;
    std::string platform;
    std::string driver_version;
    std::string kind;  // "gpu", "cpu" or "other".
    int64_t compute_units = 0;
    int64_t memory_bytes = 0;
    int64_t max_allocation_bytes = 0;
    bool f64 = false;
  };

  std::string version;
  std::vector<Device> devices;
  std::map<std::string, int64_t> limits;  // By the name of the flag that sets each.
  std::map<std::string, int64_t> counts;
  std::vector<std::string> models;
};

struct ModelInfo {
  struct Port {
    std::string name;
    TensorSpec spec;               // A length of -1 can differ between calls.
    std::optional<Layout> layout;  // Of an input that takes pictures.
    // Of an input that takes encoded images: how the server fits them, and whether no file said so.
    std::string image_recipe = {};
    bool image_recipe_assumed = false;
  };

  std::string name;
  std::string description;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> labels;  // For the last axis of the first output.
  std::string format = {};          // "onnx" or "tflite". Empty for a pipeline.
  std::string version = {};
};

// One version of a model in the server's folder.
struct ModelStatus {
  std::string name;
  std::string version;  // Empty if the model's folder is broken as a whole.
  bool ready = false;
  std::string problem = {};  // Why it is not ready, or else why its latest files were not taken.
};

}  // namespace opserve
