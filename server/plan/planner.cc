#include "server/plan/planner.h"

#include <type_traits>

#include "core/attribute_table.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

// A long key counts as further entries.
constexpr int64_t kKeyBytesPerEntry = 64 << 10;

// Writes values as bytes. Lists carry their lengths, so different requests get different keys.
class Key {
 public:
  Key() { bytes_.reserve(256); }

  template <class... T>
  Key& Add(const T&... values) {
    (Put(values), ...);
    return *this;
  }

  std::string Take() { return std::move(bytes_); }

 private:
  template <class T>
  requires std::is_scalar_v<T>
  void Put(const T& value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value)); }

  template <class T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }

  template <std::ranges::range List>
  void Put(const List& list) {
    Put(static_cast<uint32_t>(list.size()));
    for (const auto& item : list) Put(item);
  }

  void Put(const std::string& text) {
    Put(static_cast<uint32_t>(text.size()));
    bytes_.append(text);
  }

  void Put(const Scalar& value) {
    Put(value.index());
    std::visit([this](auto number) { Put(number); }, value);
  }

  void Put(const GraphInput& input) {
    const Quantization& q = input.spec.quantization;
    Add(input.name, input.resident, input.spec.dtype, input.spec.shape, q.scale, q.zero_point,
        q.axis);
  }

  void Put(const Step& step) {
    Add(step.operation.index(), step.inputs, step.output);
    ForEachAttribute(step.operation,
                     [this](const char*, const auto& field, const char*) { Put(field); });
  }

  std::string bytes_;
};

// Asking for the last step's output by name is the same request as asking for nothing.
std::span<const std::string> OrLastStep(std::span<const std::string> outputs,
                                        const Pipeline& pipeline) {
  if (!outputs.empty() || pipeline.steps.empty()) return outputs;
  const std::string& last = pipeline.steps.back().output;
  return {&last, last.empty() ? 0U : 1U};
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Graph>> Planner::GraphOf(const Pipeline& pipeline,
                                                              std::span<const GraphInput> inputs) {
  const std::string key =
      Key().Add('p', pipeline.steps, inputs, OrLastStep(pipeline.outputs, pipeline)).Take();
  if (std::shared_ptr<const Graph> graph = graphs_.Find(key)) return graph;
  return Build(key, pipeline, inputs);
}

absl::StatusOr<std::shared_ptr<const Graph>> Planner::GraphOf(
    const NamedPipeline& named, std::span<const GraphInput> inputs,
    const std::vector<std::string>& outputs) {
  const std::vector<std::string>& wanted = outputs.empty() ? named.pipeline.outputs : outputs;
  const std::string key =
      Key().Add('n', named.name, inputs, OrLastStep(wanted, named.pipeline)).Take();
  if (std::shared_ptr<const Graph> graph = graphs_.Find(key)) return graph;
  std::vector<GraphInput> all(inputs.begin(), inputs.end());
  all.insert(all.end(), named.weights.begin(), named.weights.end());
  return Build(key, {named.pipeline.steps, wanted}, all);
}

absl::StatusOr<std::shared_ptr<const Graph>> Planner::Build(const std::string& key,
                                                            const Pipeline& pipeline,
                                                            std::span<const GraphInput> inputs) {
  ASSIGN_OR_RETURN(Graph graph, BuildGraph(pipeline, inputs, limits_, fuse_));
  const int64_t cost = graph.cache_entries() + std::ssize(key) / kKeyBytesPerEntry;
  return graphs_.Insert(key, std::make_shared<const Graph>(std::move(graph)), cost);
}

}  // namespace opserve
