// The calls of the Open Inference Protocol that carry no tensor, whatever brings them.
#pragma once

#include "inference/inference.pb.h"
#include "server/inference/catalog.h"
#include "server/rpc/health.h"
#include "server/service/service.h"

namespace opserve::oip {

// What they answer from.
struct Context {
  Service& service;
  Health& health;
  const Catalog& catalog;
  Caller caller;
};

absl::Status ServerLive(const Context&, const inference::ServerLiveRequest&,
                        inference::ServerLiveResponse&);
absl::Status ServerReady(const Context&, const inference::ServerReadyRequest&,
                         inference::ServerReadyResponse&);
absl::Status ModelReady(const Context&, const inference::ModelReadyRequest&,
                        inference::ModelReadyResponse&);
absl::Status ServerMetadata(const Context&, const inference::ServerMetadataRequest&,
                            inference::ServerMetadataResponse&);
absl::Status ModelMetadata(const Context&, const inference::ModelMetadataRequest&,
                           inference::ModelMetadataResponse&);
absl::Status ModelConfig(const Context&, const inference::ModelConfigRequest&,
                         inference::ModelConfigResponse&);
absl::Status ModelStatistics(const Context&, const inference::ModelStatisticsRequest&,
                             inference::ModelStatisticsResponse&);
absl::Status RepositoryIndex(const Context&, const inference::RepositoryIndexRequest&,
                             inference::RepositoryIndexResponse&);
absl::Status RegionStatus(const Context&, const inference::SystemSharedMemoryStatusRequest&,
                          inference::SystemSharedMemoryStatusResponse&);
absl::Status RegisterRegion(const Context&, const inference::SystemSharedMemoryRegisterRequest&,
                            inference::SystemSharedMemoryRegisterResponse&);
absl::Status UnregisterRegion(const Context&, const inference::SystemSharedMemoryUnregisterRequest&,
                              inference::SystemSharedMemoryUnregisterResponse&);
absl::Status UnregisterCudaRegion(const Context&,
                                  const inference::CudaSharedMemoryUnregisterRequest&,
                                  inference::CudaSharedMemoryUnregisterResponse&);

// Unless these fail at once, `done` runs when the change has been made or has failed.
absl::Status LoadModel(const Context&, const inference::RepositoryModelLoadRequest&,
                       Lifecycle::Done done);
absl::Status UnloadModel(const Context&, const inference::RepositoryModelUnloadRequest&,
                         Lifecycle::Done done);

}  // namespace opserve::oip
