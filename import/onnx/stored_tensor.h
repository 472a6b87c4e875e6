// The tensors in a model's files. Large ones stay there until a device needs them.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "opserve/tensor.h"

namespace opserve::onnx {

// Nothing for a type that opserve does not have. `number` is one of TensorProto.DataType.
std::optional<DType> TypeOf(int64_t number);
std::string TypeName(int64_t number);
int64_t NumberOf(DType type);

// It stays open, so a file that is replaced or deleted meanwhile can still be read. Thread-safe.
class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  const std::filesystem::path& path() const { return path_; }
  int64_t size() const { return size_; }
  // Fails if the file has been written to since it was opened.
  absl::Status Read(int64_t offset, std::span<std::byte> bytes) const;

 private:
  const std::filesystem::path path_;
  int descriptor_;
  int64_t size_ = 0;
  timespec modified_{};
};

// All of it. Refuses what users take for `kind`, like "an ONNX file", by mistake.
Bytes ContentsOfModel(const OpenFile& file, const char* kind);

// So that shape arithmetic finds its operands in memory.
inline constexpr int64_t kMostBytesInMemory = 8192;

struct StoredTensor {
  std::string name = {};
  std::string unsupported_type = {};  // If it is not empty, the rest is.
  // Its bytes are missing if they lie in `file`.
  Tensor tensor = {};
  std::shared_ptr<const OpenFile> file = {};
  int64_t offset = 0;

  Tensor Load() const;
};

// Decodes the TensorProto messages of one model.
class TensorReader {
 public:
  // `contents` are those of `file`, and hold the messages.
  TensorReader(std::shared_ptr<const OpenFile> file, std::string_view contents)
      : model_(std::move(file)), contents_(contents) {}

  StoredTensor Read(std::string_view message);

 private:
  void FindExternal(const std::map<std::string, std::string>& keys, StoredTensor& stored);

  const std::shared_ptr<const OpenFile> model_;
  const std::string_view contents_;
  std::map<std::filesystem::path, std::shared_ptr<const OpenFile>> external_;
};

}  // namespace opserve::onnx
