// What a front end gives the gRPC server: a table of methods.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace opserve {

class Call;

// Gets each call before its first message is read, and sees to it that the call ends.
using Handler = std::function<void(const std::shared_ptr<Call>&)>;

struct Method {
  std::string path;  // Like "/opserve.v1.OperatorService/Run".
  Handler handler;
  bool open = false;  // It needs no token, which is only for health.
};

// All methods of one gRPC service. Reflection describes it from its linked-in .proto file.
using MethodTable = std::vector<Method>;

}  // namespace opserve
