// The front end for opserve.v1.OperatorService.
#pragma once

#include "server/rpc/method.h"

namespace opserve {

class Service;

// `service` must outlive the server that has these methods.
MethodTable NativeApi(Service& service);

}  // namespace opserve
