#include "server/models/repository.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

template <class... Parts>
absl::Status NoModel(const Parts&... parts) {
  return WithReason(absl::NotFoundError(absl::StrCat(parts...)), Reason::kModelNotFound);
}

absl::StatusOr<ModelPtr> FindVersion(const std::string& name, const Repository::Entry& entry,
                                     const std::string& version) {
  int64_t wanted = -1;
  if (!absl::SimpleAtoi(version, &wanted)) wanted = -1;
  absl::Status cause;
  for (const auto& [number, held] : entry.versions) {
    if (!version.empty() && number != wanted) continue;
    if (held.model != nullptr) return held.model;
    cause.Update(held.problem);
  }
  if (entry.versions.empty()) cause = entry.problem;
  if (!cause.ok())
    return NoModel("the model \"", Printable(name), "\" was not loaded: ", cause.message());
  const auto append = [](std::string* text, const auto& held) {
    absl::StrAppend(text, held.first);
  };
  return NoModel("the model ", name, " has no version \"", Printable(version), "\", only ",
                 absl::StrJoin(entry.versions, ", ", append));
}

}  // namespace

absl::StatusOr<ModelPtr> Repository::Find(const std::string& name,
                                          const std::string& version) const {
  {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(name);
    if (found != entries_.end()) return FindVersion(name, found->second, version);
  }
  const std::vector<std::string> names = LoadedNames();
  return NoModel("there is no model \"", Printable(name), "\"; ",
                 names.empty() ? "the server has loaded none from --models"
                               : "there are " + absl::StrJoin(names, ", "));
}

bool Repository::Has(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return entries_.contains(name);
}

std::vector<std::string> Repository::Names() const {
  std::vector<std::string> names;
  const std::lock_guard lock(mutex_);
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

std::vector<std::string> Repository::LoadedNames() const {
  std::vector<std::string> names;
  for (const ModelPtr& model : Loaded()) {
    if (names.empty() || names.back() != model->name) names.push_back(model->name);
  }
  return names;
}

std::vector<ModelPtr> Repository::Loaded() const {
  std::vector<ModelPtr> models;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, entry] : entries_) {
    for (const auto& [number, held] : entry.versions) {
      if (held.model != nullptr) models.push_back(held.model);
    }
  }
  return models;
}

std::vector<ModelState> Repository::States() const {
  std::vector<ModelState> states;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, entry] : entries_) {
    if (!entry.problem.ok()) states.push_back({name, "", false, entry.problem});
    for (const auto& [number, held] : entry.versions) {
      states.push_back({name, absl::StrCat(number), held.model != nullptr, held.problem});
    }
  }
  return states;
}

Repository::Entry Repository::Get(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? Entry() : found->second;
}

void Repository::Set(const std::string& name, Entry entry) {
  const bool empty = entry.versions.empty() && entry.problem.ok();
  const std::lock_guard lock(mutex_);
  std::swap(entries_[name], entry);
  if (empty) entries_.erase(name);
}

}  // namespace opserve
