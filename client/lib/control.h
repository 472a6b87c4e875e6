// The RPCs that compute nothing.
#pragma once

#include <string>

#include "client/lib/call.h"
#include "opserve/info.h"

namespace opserve::client_internal {

// Also tells the transport the server's message limit.
Task<absl::StatusOr<ServerInfo>> GetInfo(Call& call);

Task<absl::StatusOr<ModelInfo>> GetModel(Call& call, std::string name, std::string version);
Task<absl::StatusOr<std::vector<ModelStatus>>> ListModels(Call& call);
Task<absl::Status> LoadModel(Call& call, std::string name);
Task<absl::Status> UnloadModel(Call& call, std::string name);

Task<absl::Status> CheckHealth(Call& call);

Task<absl::Status> Store(Call& call, StoredTensor stored);

}  // namespace opserve::client_internal
