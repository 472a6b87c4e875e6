#include "opserve/expr.h"

#include <map>
#include <optional>
#include <set>

#include "absl/strings/str_cat.h"

namespace opserve {

// A step if it has an operation, which a call replaces. Otherwise an input, which a placeholder
// leaves empty.
struct Expr::Node {
  std::string name = {};
  Input input = {};
  std::optional<Operation> operation = {};
  std::vector<Expr> operands = {};
  std::optional<ModelCall> call = {};
};

// Lists each node once, after its operands, and names those that have no name.
class Expr::Linearizer {
 public:
  Request Run(const std::vector<Expr>& outputs) && {
    for (const Expr& output : outputs) Reserve(output);
    for (const Expr& output : outputs) {
      request_.pipeline.outputs.push_back(Add(output, outputs.size() == 1 ? "y" : ""));
    }
    return std::move(request_);
  }

 private:
  void Reserve(const Expr& expr) {
    if (!expr.node_ || !reserved_.insert(expr.node_.get()).second) return;
    taken_.insert(expr.node_->name);
    for (const Expr& operand : expr.node_->operands) Reserve(operand);
  }

  std::string Choose(const Node& node, const std::string& suggestion) {
    if (!node.name.empty()) return node.name;
    if (!suggestion.empty() && taken_.insert(suggestion).second) return suggestion;
    const absl::string_view stem = node.call        ? "call"
                                   : node.operation ? InfoOf(*node.operation).name
                                                    : "input";
    while (true) {
      std::string name = absl::StrCat(stem, "_", ++numbers_[stem]);
      if (taken_.insert(name).second) return name;
    }
  }

  std::string Add(const Expr& expr, const std::string& suggestion = "") {
    if (!expr.node_) return "";
    const Node& node = *expr.node_;
    if (const auto found = names_.find(&node); found != names_.end()) return found->second;
    std::vector<std::string> operands;
    operands.reserve(node.operands.size());
    for (const Expr& operand : node.operands) operands.push_back(Add(operand));
    const std::string& name = names_[&node] = Choose(node, suggestion);
    if (node.operation) {
      request_.pipeline.steps.push_back({*node.operation, std::move(operands), name, node.call});
    } else if (!std::holds_alternative<std::monostate>(node.input)) {
      // Two tensors under one name leave it with none, which the call then refuses.
      const auto [entry, fresh] = request_.inputs.emplace(name, node.input);
      if (!fresh) entry->second = {};
    }
    return name;
  }

  Request request_;
  std::set<const Node*> reserved_;
  std::set<std::string> taken_;
  std::map<absl::string_view, int> numbers_;
  std::map<const Node*, std::string> names_;
};

Expr::Expr(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}
Expr::Expr(Tensor tensor) : Expr(Node{.input = std::move(tensor)}) {}
Expr::Expr(StoredTensor tensor) : Expr(Node{.input = std::move(tensor)}) {}
Expr::Expr(SharedTensor tensor) : Expr(Node{.input = std::move(tensor)}) {}

Expr Expr::Placeholder(std::string name) { return Expr(Node{.name = std::move(name)}); }

Expr Expr::Apply(Operation operation, std::vector<Expr> operands) {
  return Expr(Node{.operation = std::move(operation), .operands = std::move(operands)});
}

Expr Expr::Call(ModelCall call, std::vector<Expr> inputs) {
  return Expr(
      Node{.operation = Operation(), .operands = std::move(inputs), .call = std::move(call)});
}

Expr Expr::Named(std::string name) const {
  if (!node_) return *this;
  Node node = *node_;
  node.name = std::move(name);
  return Expr(std::move(node));
}

Request Expr::ToRequest(const std::vector<Expr>& outputs) { return Linearizer().Run(outputs); }

}  // namespace opserve
