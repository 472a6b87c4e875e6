// Short ways to write a graph, and to read what the compiler has made of it.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "import/pipeline/pipeline.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {

inline Graph::Value F32(std::string name, Shape shape, ValueKind kind = ValueKind::kPerJob) {
  return {std::move(name), {DType::kF32, std::move(shape)}, {}, kind};
}

inline Step ToF32(std::string input, std::string output) {
  return {ConvertOptions{.y_dtype = DType::kF32}, {std::move(input)}, std::move(output)};
}

inline PadOptions Border() { return {.before = {0, 0, 1, 1}, .after = {0, 0, 1, 1}}; }

inline absl::Status AnySize(int64_t) { return absl::OkStatus(); }

inline absl::StatusOr<Graph> Import(const Pipeline& pipeline,
                                    const std::vector<Graph::Value>& inputs) {
  return ImportPipeline(pipeline, inputs, AnySize);
}

// Such as "pad conv+": a plus marks an epilogue.
inline std::string NodesOf(const Graph& graph) {
  return absl::StrJoin(graph.nodes, " ", [](std::string* text, const Graph::Node& node) {
    absl::StrAppend(text, node.op->name(), node.epilogue ? "+" : "");
  });
}

}  // namespace opserve::testing
