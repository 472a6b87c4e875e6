#include "kernels/runtime/program_cache.h"

#include "absl/strings/str_format.h"
#include "core/status_macros.h"
#include "kernels/runtime/drivers.h"
#include "kernels/runtime/group_limits.h"
#include "kernels/runtime/sources.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

std::string KeyOf(const ProgramSpec& spec) { return absl::StrCat(spec.source, " ", spec.options); }

absl::StatusOr<BuildOrder> OrderFor(const Launch& launch) {
  ASSIGN_OR_RETURN(std::string source, ExpandSource(launch.program.source));
  return BuildOrder{std::move(source), "-cl-std=CL1.2 -w " + launch.program.options,
                    static_cast<size_t>(launch.group_size), launch.params.size()};
}

}  // namespace

bool ProgramCache::Entry::ready() const {
  return program.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

ProgramCache::ProgramCache(cl::Context context, const DeviceInfo& device,
                           const DeviceOptions& options)
    : context_(std::move(context)),
      identity_(absl::StrCat(device.name, "\n", device.driver_version, "\n", device.platform, "\n",
                             device.platform_version, "\n", ExtraBuildOptions())),
      max_programs_(options.max_programs),
      disk_(options.cache_dir.empty() ? options.cache_dir : options.cache_dir / "programs",
            options.max_disk_cache_bytes),
      on_build_(options.on_build ? options.on_build : [](const std::string&) {}) {
  if (options.max_build_time) compiler_.emplace(device, *options.max_build_time);
}

bool ProgramCache::Refuses(const ProgramSpec& spec) const {
  if (!any_refused_) return false;
  const std::lock_guard lock(mutex_);
  return refused_.contains(KeyOf(spec));
}

bool ProgramCache::Has(const ProgramSpec& spec) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(KeyOf(spec));
  if (found == entries_.end()) return false;
  found->second.last_use = ++clock_;  // So that it is still there for the Get that follows.
  return found->second.ready();
}

bool ProgramCache::IsOnDisk(const Launch& launch) const {
  const absl::StatusOr<BuildOrder> order = OrderFor(launch);
  return order.ok() && disk_.Find(DiskKeyOf(*order));
}

ProgramCache::Result ProgramCache::Get(const Launch& launch, ProgramLife life) {
  const std::string key = KeyOf(launch.program);
  std::unique_lock lock(mutex_);
  const auto [entry, missed] = entries_.try_emplace(key);
  entry->second.last_use = ++clock_;
  if (life == ProgramLife::kKept) entry->second.kept = true;
  if (!missed) {
    const std::shared_future<Result> program = entry->second.program;
    lock.unlock();
    return program.get();
  }
  std::promise<Result> promise;
  entry->second.program = promise.get_future();
  lock.unlock();

  const absl::StatusOr<cl::Program> built = Build(launch);
  Result result = built.ok() ? Result(std::make_shared<const Program>(*built))
                             : WithContext(launch.program.source, built.status());

  lock.lock();
  if (IsGroupTooLarge(result.status())) {
    refused_.insert(key);
    any_refused_ = true;
  }
  promise.set_value(result);
  if (!result.ok()) entries_.erase(key);
  if (entries_.size() > max_programs_) EvictOne();
  return result;
}

void ProgramCache::EvictOne() {
  auto oldest = entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (entry->second.kept || !entry->second.ready()) continue;
    if (oldest == entries_.end() || entry->second.last_use < oldest->second.last_use)
      oldest = entry;
  }
  if (oldest != entries_.end()) entries_.erase(oldest);
}

std::string ProgramCache::DiskKeyOf(const BuildOrder& order) const {
  return absl::StrCat(identity_, order.options, "\n", order.source);
}

absl::StatusOr<cl::Program> ProgramCache::Build(const Launch& launch) {
  ASSIGN_OR_RETURN(const BuildOrder order, OrderFor(launch));
  const std::string disk_key = DiskKeyOf(order);
  if (const std::optional<std::string> binary = disk_.Find(disk_key)) {
    absl::StatusOr<cl::Program> program = LoadProgram(context_, order, *binary);
    if (program.ok()) ++loaded_;
    if (program.ok() || IsGroupTooLarge(program.status())) return program;
  }
  ASSIGN_OR_RETURN(const std::string binary, Compile(launch.program, order));
  ASSIGN_OR_RETURN(cl::Program program, LoadProgram(context_, order, binary));
  ++built_;
  if (!binary.empty()) disk_.Store(disk_key, binary);
  return program;
}

absl::StatusOr<std::string> ProgramCache::Compile(const ProgramSpec& spec,
                                                  const BuildOrder& order) {
  on_build_("compiling " + KeyOf(spec));
  const auto start = std::chrono::steady_clock::now();
  absl::StatusOr<std::string> binary =
      compiler_ ? compiler_->Compile(order) : CompileAndTry(context_, order);
  if (absl::IsFailedPrecondition(binary.status())) {
    on_build_(absl::StrCat("compiling in the server itself: ", binary.status().message()));
    binary = CompileAndTry(context_, order);
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  on_build_(binary.ok()
                ? absl::StrFormat("compiled %s in %.2f s", spec.source, took.count())
                : absl::StrFormat("cannot use %s: %s", spec.source, binary.status().message()));
  return binary;
}

void ProgramCache::AddCounts(DeviceCounts& counts) const {
  const std::lock_guard lock(mutex_);
  counts.programs_built += built_;
  counts.programs_loaded += loaded_;
  counts.programs_cached += std::ssize(entries_);
}

}  // namespace opserve
