// The paths of the protocol's REST form, and the answers of those that carry no tensor.
#pragma once

#include <string>
#include <variant>

#include "server/http/exchange.h"
#include "server/inference/control.h"

namespace opserve::rest {

// The names in a path. Each may be empty.
struct Target {
  std::string name;  // Of a model or a region.
  std::string version;
};

using Answerer = absl::StatusOr<HttpResponse> (*)(const oip::Context&, const Target&,
                                                  const Bytes& body);
// Unless it fails at once, `done` runs later.
using Changer = absl::Status (*)(const oip::Context&, const Target&, const Bytes& body,
                                 Lifecycle::Done done);
enum class Work { kInfer, kClassify };

struct Route {
  const char* method;
  const char* path;  // With {model}, {region} and {version} for the names.
  std::variant<Answerer, Changer, Work> action;
  bool open = false;  // It needs no token, which is only for health.
};

// The route that has this path, whatever its method, or null. It fills `target`.
const Route* FindRoute(const std::string& path, Target& target);

}  // namespace opserve::rest
