// Brings the repository into line with the files.
#pragma once

#include <list>

#include "server/engine/engines.h"
#include "server/models/load.h"
#include "server/models/repository.h"

namespace opserve {

// For one thread at a time. A version is read and warmed aside, and only then takes calls. One that
// fails leaves what was there.
class Updater {
 public:
  enum class Occasion {
    kStart,  // Unless broken models are skipped, the first ends it.
    kAsked,
    kPoll,  // It does not try again what has failed, unless its files or other models have changed.
  };

  Updater(const ModelOptions& options, const Limits& limits, Engines& engines,
          Repository& repository);

  // Loads what is new or changed of these models, and unloads the versions that they no longer
  // have. It gives the first failure.
  absl::Status Update(const ModelListing& listing, Occasion occasion);
  void Unload(const std::string& name);

  // Frees the models that are no longer served, once their last calls have ended. It says whether
  // any is left.
  bool FreeRetired();

 private:
  absl::Status UpdateModel(const std::string& name, const ModelVersions& places, Occasion occasion,
                           bool may_wait);
  absl::StatusOr<ModelPtr> Load(const std::string& name, const ModelPlace& place,
                                const ModelPtr& old);
  absl::Status CheckRoom(int64_t bytes) const;
  void Retire(ModelPtr model);
  void FreeMemory();

  const ModelOptions& options_;
  const Limits& limits_;
  Engines& engines_;
  Repository& repository_;
  std::list<ModelPtr> retired_;
  int64_t changes_ = 0;
  std::map<std::string, int64_t> changes_seen_;  // By each model, when it was last tried.
};

}  // namespace opserve
