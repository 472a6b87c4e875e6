// gRPC's server reflection. It is not the library's own, whose calls would pass by the token check.
#pragma once

#include <vector>

#include "server/rpc/method.h"

namespace opserve {

// Describes `services` and itself, in both versions of the protocol.
MethodTable Reflection(const std::vector<MethodTable>& services);

}  // namespace opserve
