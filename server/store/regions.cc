#include "server/store/regions.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <optional>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/store/bus_error_guard.h"

namespace opserve {
namespace {

constexpr size_t kMaxNameLength = 200;
constexpr std::chrono::milliseconds kOwnerCheckInterval(500);

absl::Status CheckKey(absl::string_view key) {
  const absl::string_view name = absl::StripPrefix(key, "/");
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= kMaxNameLength && name[0] != '.' &&
      std::ranges::all_of(name, plain)) {
    return absl::OkStatus();
  }
  return Invalid("the key \"", Printable(key), "\" is not a plain name like \"/frames\": up to ",
                 kMaxNameLength, " letters, digits, '_', '-' and, after the first, '.'");
}

absl::Status NoSuchRegion(absl::string_view name) {
  return WithReason(absl::NotFoundError(absl::StrCat(
                        "no region of shared memory is registered as \"", Printable(name), "\"")),
                    Reason::kRegionNotFound);
}

// Bytes of a shared memory object. An object is known by its file, since a key can be reused.
struct Extent {
  std::pair<dev_t, ino_t> object;
  uint64_t begin;
  uint64_t end;

  auto operator<=>(const Extent&) const = default;
};

std::string LastError() { return std::generic_category().message(errno); }

}  // namespace

// A part of a shared memory object. It keeps the object open, to notice if that shrinks.
class Regions::Mapping {
 public:
  Mapping() = default;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    guard_.reset();
    if (!pages_.empty()) munmap(pages_.data(), pages_.size());
    if (file_ >= 0) close(file_);
  }

  absl::Status Open(const std::string& key, uint64_t offset, uint64_t size) {
    file_ = shm_open(key.c_str(), O_RDWR, 0);
    if (file_ < 0) {
      const std::string cause = LastError();
      return Invalid("cannot open the shared memory \"", key, "\": ", cause);
    }
    const struct stat facts = Facts();
    const auto held = static_cast<uint64_t>(facts.st_size);
    if (offset >= held || size > held - offset) {
      return Invalid("the shared memory \"", key, "\" holds ", held, " bytes, too few for offset ",
                     offset, " and byte_size ", size);
    }
    key_ = key;
    object_ = {facts.st_dev, facts.st_ino};
    owned_ = absl::StartsWith(absl::StripPrefix(key, "/"), "opserve-") && Locked();
    offset_ = offset;
    size_ = size > 0 ? size : held - offset;
    lead_ = offset % static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    void* const pages = mmap(nullptr, lead_ + size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_,
                             static_cast<off_t>(offset - lead_));
    if (pages == MAP_FAILED) {
      const std::string cause = LastError();
      return WithReason(absl::ResourceExhaustedError(
                            absl::StrCat("cannot map the shared memory \"", key, "\": ", cause)),
                        Reason::kOutOfMemory);
    }
    pages_ = {static_cast<std::byte*>(pages), lead_ + size_};
    guard_.emplace(pages_);
    return absl::OkStatus();
  }

  std::span<std::byte> pages() const { return pages_; }
  uint64_t lead() const { return lead_; }  // Bytes of the first page before the region.
  uint64_t size() const { return size_; }
  Info Describe(const std::string& name) const { return {name, key_, offset_, size_}; }

  // Once it has shrunk it stays broken, since a device may still hold the pages that are gone.
  absl::Status CheckWhole(const std::string& name) const {
    if (static_cast<uint64_t>(Facts().st_size) < offset_ + size_) shrank_ = true;
    if (!shrank_ && !guard_->tripped()) return absl::OkStatus();
    return Invalid("the shared memory of the region \"", Printable(name), "\" has shrunk since it ",
                   "was registered", shrank_ ? "" : ", or its file system is full",
                   "; register it again");
  }

  Extent ExtentOf(uint64_t offset, uint64_t bytes) const {
    return {object_, offset_ + offset, offset_ + offset + bytes};
  }

  bool owned() const { return owned_; }
  bool Abandoned() const { return owned_ && !Locked(); }

  // Unless its name has gone, and may be another object's by now.
  void Remove() const {
    if (Facts().st_nlink > 0) shm_unlink(key_.c_str());
  }

 private:
  // The test takes a shared lock, so that servers do not mistake each other for the creator.
  bool Locked() const {
    if (flock(file_, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
    flock(file_, LOCK_UN);
    return false;
  }

  struct stat Facts() const {
    struct stat facts {};
    if (fstat(file_, &facts) != 0) facts.st_size = 0;
    return facts;
  }

  std::string key_;
  int file_ = -1;
  std::pair<dev_t, ino_t> object_;
  bool owned_ = false;  // Its creator had it locked.
  std::span<std::byte> pages_;
  std::optional<BusErrorGuard> guard_;
  mutable std::atomic<bool> shrank_ = false;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
  uint64_t lead_ = 0;
};

absl::Status Regions::Register(const std::string& name, const std::string& key, uint64_t offset,
                               uint64_t size) {
  if (name.empty() || name.size() > kMaxNameLength) {
    return Invalid("a region's name has 1 to ", kMaxNameLength, " characters, not ", name.size());
  }
  RETURN_IF_ERROR(CheckKey(key));
  const auto mapping = std::make_shared<Mapping>();
  RETURN_IF_ERROR(mapping->Open(key, offset, size));
  // Memory that the driver will not pin still works, only more slowly.
  const Buffer unpinned{nullptr, mapping->pages().data(), std::ssize(mapping->pages()), mapping};
  Region region{mapping, {}};
  for (Device* const device : devices_) {
    region.pinned.push_back(
        works_(*device) ? device->Pin(mapping->pages(), mapping).value_or(unpinned) : unpinned);
  }

  const std::lock_guard lock(mutex_);
  if (regions_.contains(name)) {
    return WithReason(absl::AlreadyExistsError(absl::StrCat("a region is already registered as \"",
                                                            Printable(name), "\"")),
                      Reason::kInvalidRequest);
  }
  if (std::ssize(regions_) >= limits_.max_regions) {
    return OverLimit(absl::StrCat("this would be region ", regions_.size() + 1), limits_,
                     &Limits::max_regions);
  }
  regions_.emplace(name, region);
  if (mapping->owned() && !sweeper_.joinable()) {
    sweeper_ = std::jthread([this](const std::stop_token& stop) { DropAbandoned(stop); });
  }
  return absl::OkStatus();
}

void Regions::DropAbandoned(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  while (
      !stopped.wait_for(lock, stop, kOwnerCheckInterval, [&] { return stop.stop_requested(); })) {
    std::vector<Region> dropped;
    std::erase_if(regions_, [&](const auto& entry) {
      if (!entry.second.mapping->Abandoned()) return false;
      entry.second.mapping->Remove();
      dropped.push_back(entry.second);
      return true;
    });
    lock.unlock();  // Unpinning is slow.
    dropped.clear();
    lock.lock();
  }
}

absl::Status Regions::Unregister(const std::string& name) {
  std::unique_lock lock(mutex_);
  const auto removed = regions_.extract(name);
  lock.unlock();  // Unpinning is slow.
  return removed ? absl::OkStatus() : NoSuchRegion(name);
}

absl::StatusOr<std::vector<Regions::Info>> Regions::List(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  std::vector<Info> found;
  for (const auto& [known, region] : regions_) {
    if (name.empty() || name == known) found.push_back(region.mapping->Describe(known));
  }
  if (found.empty() && !name.empty()) return NoSuchRegion(name);
  return found;
}

absl::StatusOr<Regions::Window> Regions::Open(const std::string& name, uint64_t offset,
                                              uint64_t allowed, int64_t bytes,
                                              const Device& device) const {
  std::unique_lock lock(mutex_);
  const auto found = regions_.find(name);
  if (found == regions_.end()) return NoSuchRegion(name);
  const std::shared_ptr<const Mapping> mapping = found->second.mapping;
  const Buffer pinned =
      found->second.pinned[std::ranges::find(devices_, &device) - devices_.begin()];
  lock.unlock();

  if (offset > mapping->size() || allowed > mapping->size() - offset) {
    return Invalid("the region \"", Printable(name), "\" holds ", mapping->size(),
                   " bytes, too few for offset ", offset, " and byte_size ", allowed);
  }
  if (allowed == 0) allowed = mapping->size() - offset;
  if (static_cast<uint64_t>(bytes) > allowed) {
    return Invalid("it takes ", bytes, " bytes, but has only ", allowed, " at offset ", offset,
                   " of the region \"", Printable(name), "\"");
  }
  RETURN_IF_ERROR(mapping->CheckWhole(name));
  const uint64_t start = mapping->lead() + offset;
  // Kernels take a buffer from its start.
  return Window{{start == 0 ? pinned.device : nullptr, pinned.host + start, bytes, pinned.owner},
                [mapping, name] { return mapping->CheckWhole(name); }};
}

absl::Status Regions::CheckApart(const std::vector<Place>& outputs) const {
  std::vector<std::pair<Extent, const Place*>> extents;
  std::unique_lock lock(mutex_);
  for (const Place& output : outputs) {
    const auto found = regions_.find(output.region);
    if (found == regions_.end()) return NoSuchRegion(output.region);
    if (output.bytes == 0) continue;
    extents.emplace_back(found->second.mapping->ExtentOf(output.offset, output.bytes), &output);
  }
  lock.unlock();

  std::ranges::sort(extents);
  const auto first = std::ranges::adjacent_find(extents, [](const auto& a, const auto& b) {
    return a.first.object == b.first.object && b.first.begin < a.first.end;
  });
  if (first == extents.end()) return absl::OkStatus();
  const auto describe = [](const Place& place) {
    return absl::StrCat(Printable(place.tensor), " takes ", place.bytes, " bytes at offset ",
                        place.offset, " of the region \"", Printable(place.region), "\"");
  };
  return Invalid("two outputs overlap in shared memory: ", describe(*first->second), ", and ",
                 describe(*std::next(first)->second));
}

int64_t Regions::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(regions_);
}

}  // namespace opserve
