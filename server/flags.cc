#include "server/flags.h"

#include <CLI/CLI.hpp>

#include "absl/strings/str_cat.h"
#include "kernels/runtime/drivers.h"

namespace opserve {
namespace {

constexpr int kUsageError = 2;

constexpr char kExamples[] = R"(A SIZE is a number of bytes, or has a unit: 64KiB, 256MiB, 4GiB.

Examples:
  opserved                                       on 127.0.0.1:50051, on a GPU if there is one
  opserved --listen=0.0.0.0:50051 --device=gpu   for other hosts, and never on the CPU
  opserved --models=resnet50.onnx                with one model, or with a folder of them
  opserved --listen=unix:/tmp/opserve.sock --shared_memory)";

std::string SizeText(int64_t bytes) {
  for (const auto& [shift, unit] : {std::pair(30, "GiB"), std::pair(20, "MiB")}) {
    if (bytes > 0 && bytes % (int64_t{1} << shift) == 0) return absl::StrCat(bytes >> shift, unit);
  }
  return absl::StrCat(bytes);
}

// A check that the help does not spell out.
template <class T>
CLI::Validator Between(T least, T most) {
  return CLI::Range(least, most).description("");
}

void SetPrecisions(ModelOptions& options, const std::vector<std::string>& choices) {
  for (const std::string& choice : choices) {
    const size_t sign = choice.rfind('=');
    const bool named = sign != std::string::npos;
    const std::string type = named ? choice.substr(sign + 1) : choice;
    if (type != "f32" && type != "f16") {
      throw CLI::ValidationError("--precision", "\"" + type + "\" must be f32 or f16");
    }
    if (sign == 0) throw CLI::ValidationError("--precision", "a model's name must come before =");
    options.half[named ? choice.substr(0, sign) : ""] = type == "f16";
  }
}

void AddServing(CLI::App& app, Flags& flags) {
  app.add_option("--listen", flags.rpc.listen, "HOST:PORT (port 0 picks a free one) or unix:PATH")
      ->type_name("ADDRESS");
  app.add_option("--http", flags.http, "Also serve the Open Inference Protocol over HTTP here")
      ->type_name("HOST:PORT");
  app.add_option("--device", flags.device,
                 "auto (a GPU if there is one), gpu, cpu, all, or indices like 0,2")
      ->type_name("DEVICE");
  app.add_flag("--list_devices", flags.list_devices, "List the OpenCL devices, and exit");
  app.add_flag("--tune", flags.tune, "Find and store the fastest tiles for the device, and exit");
  app.add_flag("--self_test", flags.self_test, "Check the kernels on the device, and exit");
  app.add_option("--self_test_seconds", flags.self_test_seconds, "About how long that may take")
      ->type_name("N")
      ->check(Between(1.0, 86400.0));
  app.add_flag("--shared_memory", flags.service.shared_memory,
               "Let callers on this host use shared memory, which trusts them");
  app.add_option("--cache_dir", flags.service.cache_dir, "Where built programs are kept")
      ->type_name("DIR")
      ->default_str(flags.service.cache_dir.string());
  app.add_option("--drain_delay_seconds", flags.drain_delay_seconds,
                 "After SIGTERM, report not ready but take requests for this long")
      ->type_name("N")
      ->check(Between(0.0, 86400.0));
  app.add_option("--grace_seconds", flags.grace_seconds,
                 "Time for accepted requests to finish after that")
      ->type_name("N")
      ->check(Between(0.0, 86400.0));
  app.add_option("--log_level", flags.log_level, "debug, info, warn or error")
      ->type_name("LEVEL")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}).description(""));
  app.add_option("--log_format", flags.log_format, "text or json")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"text", "json"}).description(""));
  app.add_option("--metrics", flags.metrics, "Serve /metrics, /livez and /readyz over HTTP here")
      ->type_name("HOST:PORT");
  app.add_option("--otlp", flags.service.tracing.address, "Send spans to this collector, over gRPC")
      ->type_name("HOST:PORT");
  app.add_option("--otlp_share", flags.service.tracing.share,
                 "How many of the calls with no traceparent are traced, from 0 to 1")
      ->type_name("SHARE")
      ->check(Between(0.0, 1.0));
}

void AddModelFlags(CLI::App& app, ModelOptions& models, bool& check) {
  app.option_defaults()->group("Models");
  app.add_option("--models", models.root, "An .onnx or .tflite file, or a folder of models")
      ->type_name("PATH")
      ->default_str("");
  app.add_option("--model_name", models.only_name, "The name of the one model there")
      ->type_name("NAME");
  const auto set_control = [&models](const std::string& mode) {
    models.control = mode == "poll"       ? ModelControl::kPoll
                     : mode == "explicit" ? ModelControl::kExplicit
                                          : ModelControl::kNone;
  };
  app.add_option_function<std::string>(
         "--model_control", set_control,
         "none: load at the start and on SIGHUP; poll: as files change; explicit: by call")
      ->type_name("MODE")
      ->default_str("none")
      ->check(CLI::IsMember({"none", "poll", "explicit"}).description(""));
  app.add_option("--model_poll_seconds", models.poll_seconds, "How often poll looks at the files")
      ->type_name("N")
      ->check(Between(0.01, 86400.0));
  app.add_option("--load_model", models.load_first, "What explicit loads at the start; * for all")
      ->type_name("NAME,...")
      ->default_str("")
      ->delimiter(',')
      ->take_all();
  app.add_option_function<std::vector<std::string>>(
         "--precision", std::bind_front(SetPrecisions, std::ref(models)),
         "f32, or f16 to store imported models' f32 tensors so; MODEL=f16 for one model")
      ->type_name("[MODEL=]TYPE")
      ->delimiter(',')
      ->take_all();
  app.add_flag("--check", check, "Describe the models, or what they lack, and exit");
  app.add_flag("--skip_broken_models", models.skip_broken,
               "Serve the other models if one cannot be loaded");
}

void CheckModelFlags(const ModelOptions& models) {
  if (models.root.empty() && (models.control != ModelControl::kNone || !models.only_name.empty())) {
    throw CLI::ValidationError("--model_control and --model_name need --models");
  }
  if (!models.load_first.empty() && models.control != ModelControl::kExplicit) {
    throw CLI::ValidationError("--load_model needs --model_control=explicit");
  }
}

void AddAccess(CLI::App& app, AccessOptions& access) {
  app.option_defaults()->group("Access (the files are read again when they change)");
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    // An unset variable in a script must not leave the server open.
    app.add_option(name, path, help)->type_name("FILE")->check([](const std::string& given) {
      return given.empty() ? "the path is empty" : "";
    });
  };
  add_file("--tls_cert", access.tls_cert, "Serve TLS with this certificate and its chain");
  add_file("--tls_key", access.tls_key, "Its private key, if that is not in the same file");
  add_file("--tls_client_ca", access.tls_client_ca, "Clients need a certificate from one of these");
  add_file("--token_file", access.token_file, "Calls need one of these tokens, except for health");
  add_file("--control_token_file", access.control_token_file,
           "Loading and unloading need one of these");
}

void AddTuning(CLI::App& app, Flags& flags, int64_t& batch_delay_us) {
  app.option_defaults()->group("Tuning");
  const auto add_count = [&](const char* name, auto& count, int64_t most, const char* help) {
    app.add_option(name, count, help)->type_name("N")->check(Between<int64_t>(0, most));
  };
  const auto add_switch = [&](const char* name, bool& on, const char* help) {
    app.add_option(name, on, help)->type_name("BOOL")->default_str(on ? "true" : "false");
  };
  add_count("--batch_delay_us", batch_delay_us, 3'600'000'000,
            "How long a request waits for others to fill its batch");
  add_count("--lanes", flags.service.engine.lanes, 64,
            "Batches on the device at once; 0: two on a GPU, and as suits the jobs on a CPU");
  add_count("--rpc_threads", flags.rpc.threads, 1024,
            "Threads that read requests; 0: half the cores, from 2 to 16");
  add_count("--min_ping_seconds", flags.rpc.min_ping_seconds, 86400,
            "Disconnect clients whose keepalive pings come faster than this");
  add_switch("--idle_pings", flags.rpc.idle_pings, "Allow those pings with no call under way");
  add_switch("--fuse", flags.service.models.fuse,
             "Merge neighbouring steps; results stay the same");
  add_switch("--zero_copy", flags.service.zero_copy,
             "Compute in the host's memory where that is faster");
  add_switch("--vendor_paths", flags.vendor_paths,
             "Use the fast paths for one vendor's GPUs or CPUs");
  app.add_option("--kernel_shape", flags.kernel_shape, "auto, or the kernels made for a gpu or cpu")
      ->type_name("SHAPE")
      ->check(CLI::IsMember({"auto", "gpu", "cpu"}).description(""));
}

void AddLimits(CLI::App& app, Limits& limits) {
  app.option_defaults()->group("Limits (the largest budgets shrink by default to fit the memory)");
  for (const LimitInfo& info : LimitTable()) {
    int64_t& value = limits.*info.field;
    CLI::Option* const option = app.add_option(absl::StrCat("--", info.name), value, info.help);
    option->type_name("N")->check(Between(info.least, info.most));
    if (std::string_view(info.name).ends_with("_bytes")) {
      option->type_name("SIZE")->default_str(SizeText(value));
      option->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""));
    }
  }
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, const char* const* argv) {
  Flags flags;
  flags.service.cache_dir = DefaultCacheDir();
  int64_t batch_delay_us = 0;

  CLI::App app("Serves tensor operators over gRPC, on an OpenCL device.", "opserved");
  app.set_version_flag("--version", "opserved " OPSERVE_VERSION);
  app.footer(kExamples);
  app.get_formatter()->column_width(40);
  app.option_defaults()->always_capture_default()->take_last();
  AddServing(app, flags);
  AddModelFlags(app, flags.service.models, flags.check);
  AddAccess(app, flags.access);
  AddTuning(app, flags, batch_delay_us);
  AddLimits(app, flags.service.limits);
  try {
    app.parse(argc, argv);
    CheckModelFlags(flags.service.models);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  for (const LimitInfo& info : LimitTable()) {
    if (app.count(absl::StrCat("--", info.name)) > 0) flags.given_limits.push_back(info.field);
  }
  flags.service.engine.batch_delay = std::chrono::microseconds(batch_delay_us);
  return flags;
}

}  // namespace opserve
