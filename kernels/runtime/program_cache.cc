#include "kernels/runtime/program_cache.h"

#include "core/status_macros.h"
#include "kernels/runtime/sources.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

std::string KeyOf(const ProgramSpec& spec) { return absl::StrCat(spec.source, " ", spec.options); }

}  // namespace

bool ProgramCache::Entry::ready() const {
  return program.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

ProgramCache::ProgramCache(cl::Context context, const DeviceInfo& device,
                           const DeviceOptions& options)
    : context_(std::move(context)),
      device_(device.id),
      identity_(absl::StrCat(device.name, "\n", device.driver_version, "\n", device.platform, "\n",
                             device.platform_version, "\n")),
      max_programs_(options.max_programs),
      disk_(options.cache_dir.empty() ? options.cache_dir : options.cache_dir / "programs",
            options.max_disk_cache_bytes) {}

bool ProgramCache::Has(const ProgramSpec& spec) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(KeyOf(spec));
  if (found == entries_.end()) return false;
  found->second.last_use = ++clock_;  // So that it is still there for the Get that follows.
  return found->second.ready();
}

ProgramCache::Result ProgramCache::Get(const ProgramSpec& spec) {
  const std::string key = KeyOf(spec);
  std::unique_lock lock(mutex_);
  const auto [entry, missed] = entries_.try_emplace(key);
  entry->second.last_use = ++clock_;
  if (!missed) {
    const std::shared_future<Result> program = entry->second.program;
    lock.unlock();
    return program.get();
  }
  std::promise<Result> promise;
  entry->second.program = promise.get_future();
  lock.unlock();

  Result result = Build(spec);

  lock.lock();
  promise.set_value(result);
  if (!result.ok()) entries_.erase(key);
  if (entries_.size() > max_programs_) EvictOne();
  return result;
}

void ProgramCache::EvictOne() {
  auto oldest = entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (!entry->second.ready()) continue;
    if (oldest == entries_.end() || entry->second.last_use < oldest->second.last_use)
      oldest = entry;
  }
  if (oldest != entries_.end()) entries_.erase(oldest);
}

ProgramCache::Result ProgramCache::Build(const ProgramSpec& spec) {
  ASSIGN_OR_RETURN(const std::string source, ExpandSource(spec.source));
  const std::string options = "-cl-std=CL1.2 -w " + spec.options;
  const std::string disk_key = absl::StrCat(identity_, options, "\n", source);
  if (const std::optional<std::string> binary = disk_.Find(disk_key)) {
    if (Result program = FromBinary(*binary, options); program.ok()) {
      ++loaded_;
      return program;
    }
  }
  Result program = FromSource(source, options);
  if (!program.ok()) return WithContext(KeyOf(spec), program.status());
  ++built_;
  // Asking for the binary also makes PoCL generate machine code now, and not at the first launch.
  const cl::Program::Binaries binaries = (*program)->getInfo<CL_PROGRAM_BINARIES>();
  if (binaries.size() == 1 && !binaries[0].empty()) {
    disk_.Store(disk_key, std::string(binaries[0].begin(), binaries[0].end()));
  }
  return program;
}

ProgramCache::Result ProgramCache::FromBinary(const std::string& binary,
                                              const std::string& options) const {
  cl_int error = CL_SUCCESS;
  const cl::Program::Binaries binaries(1, {binary.begin(), binary.end()});
  cl::Program program(context_, {device_}, binaries, nullptr, &error);
  if (error == CL_SUCCESS) error = program.build(options.c_str());
  RETURN_IF_ERROR(ClStatus(error, "loading a program"));
  return std::make_shared<const Program>(std::move(program));
}

ProgramCache::Result ProgramCache::FromSource(const std::string& source,
                                              const std::string& options) const {
  cl_int error = CL_SUCCESS;
  cl::Program program(context_, source, /*build=*/false, &error);
  if (error == CL_SUCCESS) error = program.build(options.c_str());
  if (error == CL_BUILD_PROGRAM_FAILURE) {
    constexpr size_t kMaxLog = 2000;  // A status message travels in a header of 8 KiB at most.
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_);
    return absl::InternalError(absl::StrCat("the build failed: ", log.substr(0, kMaxLog)));
  }
  RETURN_IF_ERROR(ClStatus(error, "building a program"));
  return std::make_shared<const Program>(std::move(program));
}

void ProgramCache::AddCounts(DeviceCounts& counts) const {
  const std::lock_guard lock(mutex_);
  counts.programs_built += built_;
  counts.programs_loaded += loaded_;
  counts.programs_cached += std::ssize(entries_);
}

}  // namespace opserve
