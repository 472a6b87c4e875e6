#include "import/onnx/stored_tensor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/file.h"
#include "formats/model_folder.h"
#include "import/onnx/fields.h"
#include "import/onnx/refusal.h"

namespace opserve::onnx {
namespace {

struct ElementType {
  const char* name;
  std::optional<DType> type = {};
};

// By their numbers.
constexpr std::array<ElementType, 27> kElementTypes{{
    {"undefined"},
    {"float", DType::kF32},
    {"uint8", DType::kU8},
    {"int8", DType::kS8},
    {"uint16", DType::kU16},
    {"int16", DType::kS16},
    {"int32", DType::kS32},
    {"int64", DType::kS64},
    {"string"},
    {"bool", DType::kBool},
    {"float16", DType::kF16},
    {"double", DType::kF64},
    {"uint32", DType::kU32},
    {"uint64", DType::kU64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DType::kBF16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
}};

struct TensorMessage {
  std::string name;
  Shape shape;
  int64_t type = 0;
  std::vector<std::string_view> runs;  // Of elements as they are stored.
  std::vector<int64_t> integers;       // Also the bits of 16-bit floats.
  bool external = false;
  std::map<std::string, std::string> keys;
};

std::pair<std::string, std::string> ParseEntry(std::string_view message) {
  std::pair<std::string, std::string> entry;
  for (Fields fields(message); const uint32_t number = fields.Next();) {
    if (number == 1) entry.first = fields.Text();
    if (number == 2) entry.second = fields.Text();
  }
  return entry;
}

TensorMessage ParseTensor(std::string_view message) {
  enum : uint32_t {
    kDims = 1,
    kType,
    kFloats = 4,
    kInt32s,
    kInt64s = 7,
    kName,
    kRaw,
    kDoubles,
    kUint64s,
    kExternalData = 13,
    kLocation
  };
  TensorMessage tensor;
  for (Fields fields(message); const uint32_t number = fields.Next();) {
    if (number == kDims) fields.AppendInts(tensor.shape);
    if (number == kType) tensor.type = fields.Int();
    if (number == kName) tensor.name = fields.Text();
    if (number == kRaw) tensor.runs.push_back(fields.View());
    if (number == kFloats || number == kDoubles) tensor.runs.push_back(fields.Fixed());
    if (number == kInt32s || number == kInt64s || number == kUint64s) {
      fields.AppendInts(tensor.integers);
    }
    if (number == kExternalData) tensor.keys.insert(ParseEntry(fields.View()));
    if (number == kLocation) tensor.external = fields.Int() == 1;
  }
  return tensor;
}

std::string JoinedElements(const TensorMessage& message, DType type) {
  std::string bytes;
  for (const std::string_view run : message.runs) bytes += run;
  for (const int64_t& value : message.integers) {
    bytes.append(reinterpret_cast<const char*>(&value), SizeOf(type));
  }
  return bytes;
}

void ExpectBytes(const StoredTensor& stored, int64_t size) {
  const TensorSpec& spec = stored.tensor.spec;
  if (size == spec.bytes()) return;
  Refuse("the tensor \"", Printable(stored.name), "\" has ", size, " bytes, but ", ToString(spec),
         " takes ", spec.bytes());
}

}  // namespace

std::optional<DType> TypeOf(int64_t number) {
  if (number < 0 || number >= std::ssize(kElementTypes)) return std::nullopt;
  return kElementTypes[number].type;
}

std::string TypeName(int64_t number) {
  if (number < 0 || number >= std::ssize(kElementTypes)) return absl::StrCat("number ", number);
  return kElementTypes[number].name;
}

int64_t NumberOf(DType type) {
  return std::ranges::find(kElementTypes, std::optional(type), &ElementType::type) -
         kElementTypes.begin();
}

OpenFile::OpenFile(const std::filesystem::path& path)
    : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) Refuse("cannot read ", path.string(), ": ", std::strerror(errno));
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    Refuse(path.string(), " is not a regular file");
  }
  size_ = status.st_size;
  modified_ = status.st_mtim;
}

OpenFile::~OpenFile() { close(descriptor_); }

absl::Status OpenFile::Read(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0) return Invalid("cannot read ", path_.string(), ": ", std::strerror(errno));
    if (count == 0) break;
    bytes = bytes.subspan(count);
    offset += count;
  }
  struct stat now {};
  if (!bytes.empty() || fstat(descriptor_, &now) != 0 || now.st_size != size_ ||
      now.st_mtim.tv_sec != modified_.tv_sec || now.st_mtim.tv_nsec != modified_.tv_nsec) {
    return absl::FailedPreconditionError(absl::StrCat(
        path_.filename().string(), " has changed since it was loaded; load the model again"));
  }
  return absl::OkStatus();
}

Bytes ContentsOfModel(const OpenFile& file, const char* kind) {
  WritableBytes memory = ValueOrRefuse(WritableBytes::Allocate(file.size()));
  OkOrRefuse(file.Read(0, {memory.data(), static_cast<size_t>(file.size())}));
  const std::string_view contents(reinterpret_cast<const char*>(memory.data()), file.size());
  if (contents.empty()) Refuse("the file is empty");
  if (contents.starts_with("version https://git-lfs")) {
    Refuse("it is a Git LFS pointer, not the model; fetch that with `git lfs pull`");
  }
  if (contents.starts_with("PK\3\4")) {
    Refuse("it is a ZIP archive, like a PyTorch checkpoint, and not ", kind);
  }
  // A FlatBuffer can start with a < too, but then has zeros after it.
  if (contents.starts_with("<") && contents.substr(0, 4).find('\0') == std::string_view::npos) {
    Refuse("it is a web page, not ", kind);
  }
  return std::move(memory).Finish();
}

Tensor StoredTensor::Load() const {
  if (file == nullptr) return tensor;
  std::vector<std::byte> bytes(tensor.spec.bytes());
  OkOrRefuse(file->Read(offset, bytes));
  return {tensor.spec, Bytes::Own(std::move(bytes))};
}

StoredTensor TensorReader::Read(std::string_view bytes) {
  const TensorMessage message = ParseTensor(bytes);
  const std::optional<DType> type = TypeOf(message.type);
  if (!type) return {message.name, TypeName(message.type)};
  StoredTensor stored{message.name};
  const TensorSpec& spec = stored.tensor.spec = ValueOrRefuse(CheckSpec(
      absl::StrCat("the tensor \"", Printable(message.name), "\""), {*type, message.shape}));

  if (message.external) {
    FindExternal(message.keys, stored);
    return spec.bytes() > kMostBytesInMemory ? stored
                                             : StoredTensor{stored.name, {}, stored.Load()};
  }
  if (message.runs.size() == 1 && spec.bytes() > kMostBytesInMemory) {
    ExpectBytes(stored, std::ssize(message.runs[0]));
    stored.file = model_;
    stored.offset = message.runs[0].data() - contents_.data();
    return stored;
  }
  stored.tensor.bytes = Bytes::Own(JoinedElements(message, *type));
  ExpectBytes(stored, std::ssize(stored.tensor.bytes));
  return stored;
}

void TensorReader::FindExternal(const std::map<std::string, std::string>& keys,
                                StoredTensor& stored) {
  const std::string what = absl::StrCat("the external data of \"", Printable(stored.name), "\"");
  const auto number = [&](const std::string& key, int64_t value) {
    if (keys.contains(key) && (!absl::SimpleAtoi(keys.at(key), &value) || value < 0)) {
      Refuse(what, " has the ", key, " \"", Printable(keys.at(key)), "\"");
    }
    return value;
  };
  if (!keys.contains("location")) Refuse(what, " has no location");
  const absl::StatusOr<std::filesystem::path> path =
      PathInside(model_->path(), keys.at("location"));
  if (!path.ok()) Refuse(what, ": ", path.status().message());
  std::shared_ptr<const OpenFile>& file = external_[*path];
  if (file == nullptr) file = std::make_shared<const OpenFile>(*path);

  const int64_t bytes = stored.tensor.spec.bytes();
  ExpectBytes(stored, number("length", bytes));
  stored.file = file;
  stored.offset = number("offset", 0);
  if (stored.offset > file->size() - bytes) {
    Refuse(what, " ends after the ", file->size(), " bytes of ", path->string(),
           "; is that file truncated, or a Git LFS pointer?");
  }
}

}  // namespace opserve::onnx
