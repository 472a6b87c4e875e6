// Files that take effect together, at the start and whenever they change.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "wire/credentials.h"

namespace opserve {

// For one thread at a time. It compares contents, so it also sees a rename or a swapped link.
class WatchedFiles {
 public:
  struct File {
    std::string flag;
    std::string path;
  };
  // Gets the files in their order. If it fails, it has changed nothing.
  using Apply = std::function<absl::Status(const std::vector<wire::SecretFile>&)>;

  WatchedFiles(std::vector<File> files, Apply apply)
      : files_(std::move(files)), apply_(std::move(apply)) {}

  absl::Status Load();

  // Applies a change once two polls in a row have seen it, since files are often caught half
  // written. Logs the outcome.
  void Poll();

 private:
  using Reading = absl::StatusOr<std::vector<wire::SecretFile>>;
  Reading Read(bool again) const;

  std::vector<File> files_;
  Apply apply_;
  std::vector<wire::SecretFile> first_;
  Reading last_polled_;
  Reading last_tried_;
};

}  // namespace opserve
