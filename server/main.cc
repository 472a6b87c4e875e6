// opserved: chooses a device, serves until a signal, and drains.

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "core/status_macros.h"
#include "kernels/runtime/compiler.h"
#include "kernels/runtime/drivers.h"
#include "opserve/process.h"
#include "server/devices.h"
#include "server/driver_folder.h"
#include "server/flags.h"
#include "server/http/http_server.h"
#include "server/inference/inference_api.h"
#include "server/log.h"
#include "server/native/native_api.h"
#include "server/rest/rest_api.h"
#include "server/rpc/health.h"
#include "server/rpc/rpc_server.h"
#include "server/service/service.h"
#include "server/status/status_server.h"
#include "wire/methods.h"

namespace opserve {
namespace {

// SIGTERM and SIGINT, as events to wait for. A SIGHUP that comes meanwhile calls `on_hang_up`.
// Make it before any thread, since they inherit its mask.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  bool Arrived(std::chrono::nanoseconds within = {},
               const std::function<void()>& on_hang_up = {}) const {
    for (const auto end = Clock::now() + within;; within = std::max(end - Clock::now(), {})) {
      const auto seconds = std::chrono::floor<std::chrono::seconds>(within);
      const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (within - seconds).count()};
      const int arrived = sigtimedwait(&signals_, nullptr, &timeout);
      if (arrived != SIGHUP) return arrived > 0;
      if (on_hang_up) on_hang_up();
    }
  }

 private:
  sigset_t signals_{};
};

absl::StatusOr<std::unique_ptr<Service>> StartService(const Flags& flags) {
  ASSIGN_OR_RETURN(std::vector<DeviceInfo> devices, DevicesOf(flags));
  for (DeviceInfo& device : devices) {
    Log(LogLevel::kInfo, "opserved " OPSERVE_VERSION " on device ", ToString(device));
    if (!device.traits.subnormals) {
      Log(LogLevel::kWarning, "this device takes f32 and bf16 numbers under 1.2e-38 for zero");
    }
    if (device.name.starts_with("llvmpipe")) {
      Log(LogLevel::kWarning, "llvmpipe can give wrong results with no error; use PoCL on a CPU");
    }
    LoadTuning(flags, device);
  }
  ServiceOptions options = flags.service;
  options.limits = LimitsFor(flags, devices);
  return Service::Start(std::move(devices), std::move(options));
}

// Watches the devices and the calls until a signal comes.
void Supervise(Service& service, RpcServer& server, Health& health, const StopSignals& signals) {
  constexpr std::chrono::milliseconds kInterval(250);
  const auto rescan = [&] {
    Log(LogLevel::kInfo, "rescanning the models for SIGHUP");
    service.lifecycle().Rescan();
  };
  while (!signals.Arrived(kInterval, rescan)) {
    for (const std::string& change : service.engines().Watch(kInterval)) {
      Log(LogLevel::kError, change);
    }
    RestoreDriverFolder();
    health.SetWorking(service.working());
    server.traffic().EndStalledCalls(kInterval);
  }
}

// Waits for the accepted requests, until the grace period ends or a second signal comes.
void Drain(Service& service, const StopSignals& signals, double grace_seconds) {
  constexpr std::chrono::milliseconds kSignalCheck(50);
  service.Drain();
  Log(LogLevel::kInfo, "draining ", service.admission().counts().requests, " requests");
  const auto end = Clock::now() + std::chrono::duration<double>(grace_seconds);
  while (!service.admission().WaitUntilEmpty(kSignalCheck)) {
    if (Clock::now() >= end || signals.Arrived()) {
      return Log(LogLevel::kWarning, "cancelling ", service.admission().counts().requests,
                 " unfinished requests");
    }
  }
}

absl::Status Serve(const Flags& flags) {
  const StopSignals signals;
  ASSIGN_OR_RETURN(const std::unique_ptr<Access> access, Access::Start(flags.access));
  std::unique_ptr<Service> service;  // It starts after the status server, which it must outlive.
  Health health({wire::kService, kInferenceService});
  std::unique_ptr<StatusServer> status;
  if (!flags.metrics.empty()) {
    ASSIGN_OR_RETURN(status, StatusServer::Start(flags.metrics, *access, health));
    Log(LogLevel::kInfo, "metrics on ", status->address());
  }
  ASSIGN_OR_RETURN(service, StartService(flags));
  const oip::Catalog catalog(service->models());
  ASSIGN_OR_RETURN(const std::unique_ptr<RpcServer> server,
                   RpcServer::Start(flags.rpc, service->limits(), *access, service->monitor(),
                                    {NativeApi(*service), InferenceApi(*service, health, catalog),
                                     health.Methods()}));
  ShowGrpcErrors();
  access->WarnIfExposed(server->address());
  std::unique_ptr<HttpServer> http;
  if (!flags.http.empty()) {
    ASSIGN_OR_RETURN(http, HttpServer::Start(flags.http, ThreadsOf(flags.rpc), service->limits(),
                                             *access, RestApi(*service, health, catalog, *access)));
    access->WarnIfExposed(http->address());
  }
  if (status) status->SetStarted(*service);
  std::cout << "opserved listening on " << server->address() << " (" << service->engines().Names()
            << ")\n";
  if (status) std::cout << "opserved metrics on " << status->address() << '\n';
  if (http) std::cout << "opserved http on " << http->address() << '\n';
  std::cout.flush();
  Supervise(*service, *server, health, signals);
  // Without a delay, whoever has seen that the server is not ready must also be refused.
  if (flags.drain_delay_seconds == 0) service->Drain();
  if (status) status->SetDraining();
  health.StopServing();
  // Balancers take a moment to notice. A second signal ends the delay and the grace period.
  const bool hurry = signals.Arrived(
      std::chrono::milliseconds(static_cast<int64_t>(flags.drain_delay_seconds * 1000)));
  Drain(*service, signals, hurry ? 0 : flags.grace_seconds);
  // Nothing can interrupt a thread that waits for a failed device, and freeing its memory may wait.
  // Nor is a model that is being loaded worth waiting for.
  if (!service->lifecycle().Close() || !service->engines().SafeToStop()) std::_Exit(EXIT_SUCCESS);
  return absl::OkStatus();
}

// Each connection takes a descriptor, and the usual soft limit is only 1024.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int Main(const Flags& flags) {
  std::signal(SIGPIPE, SIG_IGN);  // Whoever read the ready line may have closed the pipe.
  TuneProcess();
  StartLogging(flags.log_level, flags.log_format);
  RaiseDescriptorLimit();
  const DriverFolder driver_folder(flags.service.cache_dir);
  ConfigureDrivers(driver_folder.path());
  const absl::Status status =
      flags.list_devices ? PrintDevices()
      : flags.check      ? CheckModels(flags.service.models, flags.service.limits, std::cout)
      : flags.tune       ? TuneDevices(flags)
      : flags.self_test  ? TestDevices(flags)
                         : Serve(flags);
  if (status.ok()) return EXIT_SUCCESS;
  LogLine(LogLevel::kError, status.message());
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace opserve

int main(int argc, char** argv) {
  opserve::CompileIfChild(argc, argv);
  const std::variant<opserve::Flags, int> parsed = opserve::ParseFlags(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  opserve::RestartIfADriverNeedsIt(argv);
  return opserve::Main(*std::get_if<opserve::Flags>(&parsed));
}
