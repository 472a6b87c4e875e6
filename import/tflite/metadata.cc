#include "import/tflite/metadata.h"

#include <minizip/unzip.h>

#include <memory>

#include "core/printable.h"
#include "formats/model_folder.h"
#include "import/onnx/refusal.h"

namespace opserve::tflite {
namespace {

// The files that the metadata names are in a ZIP archive after the model. Tools that edit models
// drop it, so a missing file gives nothing.
std::optional<std::string> PackedFile(const std::filesystem::path& path, const std::string& name) {
  constexpr uint64_t kMostBytes = 16 << 20;
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.c_str()), unzClose);
  if (!archive || unzLocateFile(archive.get(), name.c_str(), 1) != UNZ_OK) return std::nullopt;
  unz_file_info64 entry{};
  unzGetCurrentFileInfo64(archive.get(), &entry, nullptr, 0, nullptr, 0, nullptr, 0);
  std::string bytes(std::min<uint64_t>(entry.uncompressed_size, kMostBytes), '\0');
  if (entry.uncompressed_size > kMostBytes || unzOpenCurrentFile(archive.get()) != UNZ_OK ||
      unzReadCurrentFile(archive.get(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      unzCloseCurrentFile(archive.get()) != UNZ_OK) {
    onnx::Refuse("the file ", Printable(name), " in it is damaged, or larger than 16 MiB");
  }
  return bytes;
}

std::string MetadataBytes(const Table& model) {
  enum { kBuffers = 4, kMetadata = 6, kName = 0, kBuffer, kData = 0 };
  for (const Table& entry : model.Children(kMetadata)) {
    if (entry.Bytes(kName) != "TFLITE_METADATA") continue;
    const std::vector<Table> buffers = model.Children(kBuffers);
    const auto buffer = entry.Number<uint32_t>(kBuffer);
    return std::string(buffer < buffers.size() ? buffers[buffer].Bytes(kData) : "");
  }
  return "";
}

void ReadNormalisation(const Table& input, Metadata& metadata) {
  enum { kProcessUnits = 4, kType = 0, kOptions, kNormalisation = 1, kMean = 0, kDeviation };
  for (const Table& unit : input.Children(kProcessUnits)) {
    if (unit.Code(kType) != kNormalisation) continue;
    metadata.mean = unit.Child(kOptions).List<float, double>(kMean);
    metadata.deviation = unit.Child(kOptions).List<float, double>(kDeviation);
  }
}

// Of the first language.
std::vector<std::string> LabelsOf(const Table& output, const std::filesystem::path& path) {
  enum { kFiles = 6, kName = 0, kType = 2, kAxisLabels = 2 };
  for (const Table& file : output.Children(kFiles)) {
    if (file.Code(kType) != kAxisLabels) continue;
    const std::string name(file.Bytes(kName));
    const std::optional<std::string> text = PackedFile(path, name);
    if (text) return onnx::ValueOrRefuse(ParseLabels(Printable(name), *text));
    break;
  }
  return {};
}

}  // namespace

Metadata ReadMetadata(const Table& model, const std::filesystem::path& path) {
  enum { kSubgraphs = 3, kInputs = 2, kOutputs };
  const std::string bytes = MetadataBytes(model);
  if (bytes.empty()) return {};
  FlatBuffer buffer(bytes, "its metadata");
  const std::vector<Table> subgraphs = buffer.Root().Children(kSubgraphs);
  if (subgraphs.empty()) return {};
  Metadata metadata;
  for (const Table& input : subgraphs[0].Children(kInputs)) {
    if (metadata.mean.empty()) ReadNormalisation(input, metadata);
  }
  for (const Table& output : subgraphs[0].Children(kOutputs)) {
    if (metadata.labels.empty()) metadata.labels = LabelsOf(output, path);
  }
  return metadata;
}

}  // namespace opserve::tflite
