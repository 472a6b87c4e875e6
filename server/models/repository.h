// The models that are being served, by name and version.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/models/model.h"

namespace opserve {

struct ModelState {
  std::string name;
  std::string version;  // Empty for a problem of the model's whole folder.
  bool ready = false;
  absl::Status problem = {};  // Why its latest files were not taken.
};

// Thread-safe. A call keeps the model that it has found, whatever takes that one's place.
class Repository {
 public:
  struct Version {
    ModelPtr model = {};  // Null if none of its files could be loaded.
    absl::Status problem = {};
    std::string fingerprint = {};  // Of the files that were last tried.
  };
  struct Entry {
    std::map<int64_t, Version, std::greater<>> versions = {};
    absl::Status problem = {};
  };

  // With no version, the newest that is loaded.
  absl::StatusOr<ModelPtr> Find(const std::string& name, const std::string& version) const;

  // Whether it is loaded or broken.
  bool Has(const std::string& name) const;
  std::vector<std::string> Names() const;
  std::vector<std::string> LoadedNames() const;

  // Both are ordered by name, and then with the newest version first.
  std::vector<ModelPtr> Loaded() const;
  std::vector<ModelState> States() const;

  // An empty entry stands for none.
  Entry Get(const std::string& name) const;
  void Set(const std::string& name, Entry entry);

 private:
  mutable std::mutex mutex_;  // Guards entries_.
  std::map<std::string, Entry> entries_;
};

}  // namespace opserve
