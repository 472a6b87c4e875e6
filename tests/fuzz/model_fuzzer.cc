// Model files, in a folder with labels and weights, from their text to their plans.

#include <google/protobuf/stubs/logging.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "formats/model_file.h"
#include "formats/npy.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/planning.h"

namespace opserve::fuzz {
namespace {

namespace fs = std::filesystem;

// Beside the model's folder lies a file that no model may reach.
class Folder {
 public:
  Folder() {
    std::string name = fs::temp_directory_path() / "opserve-fuzz-XXXXXX";
    Require(mkdtemp(name.data()) != nullptr, "there is a temporary folder");
    root_ = name;
    fs::create_directory(root_ / "model");
    fs::create_symlink("../outside", root_ / "model/link");
    std::ofstream(root_ / "outside") << "outside";
    std::ofstream(root_ / "model/labels.txt") << "red\ncyan\n";
    const std::array<std::byte, 24> zeros{};
    Require(WriteNpy(root_ / "model/w.npy", {{DType::kF32, {2, 3}}, Bytes(zeros, nullptr)}).ok(),
            "the weights are written");
  }
  ~Folder() { fs::remove_all(root_); }

  fs::path file() const { return root_ / "model" / kModelFileName; }

 private:
  fs::path root_;
};

}  // namespace

void TestOne(std::span<const uint8_t> input) {
  static const Folder kFolder;
  const google::protobuf::LogSilencer quiet;
  fs::remove(kFolder.file());  // Some file systems would flush one that is overwritten.
  std::ofstream(kFolder.file()) << TextOf(input);
  const absl::StatusOr<ModelFile> model = ReadModelFile(kFolder.file());
  if (!model.ok()) return;
  Require(model->labels != std::vector<std::string>{"outside"}, "it stays inside its folder");

  for (const auto& [name, tensor] : model->weights) {
    Require(tensor.spec.bytes() == static_cast<int64_t>(tensor.bytes.size()), "bytes fill weights");
  }
  CheckPlanning(*model, static_cast<int>(input.size()));
}

}  // namespace opserve::fuzz
