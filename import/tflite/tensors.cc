#include "import/tflite/tensors.h"

#include <algorithm>
#include <cmath>

#include "core/printable.h"
#include "import/onnx/refusal.h"
#include "import/tflite/sparse.h"
#include "opserve/errors.h"

namespace opserve::tflite {
namespace {

using onnx::Refuse;

void SetType(int number, TensorInfo& tensor) {
  using enum DType;
  static const std::map<int, DType> kTypes{
      {0, kF32}, {1, kF16},  {2, kS32},  {3, kU8},   {4, kS64},  {6, kBool}, {7, kS16},
      {9, kS8},  {10, kF64}, {12, kU64}, {15, kU32}, {16, kU16}, {18, kBF16}};
  static const std::map<int, std::string> kOthers{
      {5, "string"},   {8, "complex64"}, {11, "complex128"}, {13, "resource"},
      {14, "variant"}, {17, "int4"},     {19, "int2"},       {20, "uint4"}};
  if (kTypes.contains(number)) {
    tensor.type = kTypes.at(number);
  } else {
    tensor.unsupported_type =
        kOthers.contains(number) ? kOthers.at(number) : absl::StrCat("number ", number);
  }
}

// Equal zero points become one.
Quantization QuantizationOf(const Table& table, DType type) {
  enum { kScale = 2, kZeroPoint, kDetailsType, kAxis = 6 };
  if (table.Code(kDetailsType) != 0) onnx::Unsupported("unsupported: quantization in blocks");
  Quantization q{table.List<float>(kScale), table.List<int64_t>(kZeroPoint)};
  // Converters leave such scales on tensors that are not quantized.
  if (!IsInteger(type) || q.scale.empty() || q.scale == std::vector<float>{0}) return {};
  if (q.zero_point.empty()) q.zero_point = {0};
  if (std::ranges::count(q.zero_point, q.zero_point[0]) == std::ssize(q.zero_point)) {
    q.zero_point.resize(1);
  }
  if (q.scale.size() > 1) q.axis = table.Int(kAxis);
  return q;
}

class BufferReader {
 public:
  BufferReader(const Table& model, std::shared_ptr<const onnx::OpenFile> file,
               std::string_view contents)
      : file_(std::move(file)), contents_(contents), dense_bytes_(64 * std::ssize(contents)) {
    enum { kBuffers = 4, kData = 0, kOffset, kSize };
    for (const Table& buffer : model.Children(kBuffers)) {
      const auto offset = buffer.Number<uint64_t>(kOffset), size = buffer.Number<uint64_t>(kSize);
      const bool outside = offset > 1;
      if (outside && (offset > contents.size() || size > contents.size() - offset)) {
        Refuse("the file is truncated: some weights end after its ", contents.size(), " bytes");
      }
      buffers_.push_back(outside ? contents.substr(offset, size) : buffer.Bytes(kData));
    }
  }

  // Null for a tensor that is computed.
  std::shared_ptr<const onnx::StoredTensor> Read(const TensorSpec& declared, uint32_t buffer,
                                                 const Table& sparsity) {
    if (buffer > 0 && buffer >= buffers_.size()) Refuse("there is no buffer ", buffer);
    const std::string_view bytes = buffer < buffers_.size() ? buffers_[buffer] : "";
    if (bytes.empty() && !sparsity && std::ranges::count(declared.shape, 0) == 0) return nullptr;
    onnx::StoredTensor stored;
    const TensorSpec& spec = stored.tensor.spec = onnx::ValueOrRefuse(CheckSpec("it", declared));
    if (sparsity) {
      if ((dense_bytes_ -= spec.bytes()) < 0) Refuse("it is sparse, and too large for its file");
      stored.tensor.bytes = Densified(spec, sparsity, bytes);
    } else if (std::ssize(bytes) < spec.bytes()) {
      Refuse("it has ", bytes.size(), " bytes, but ", ToString(spec), " takes ", spec.bytes());
    } else if (spec.bytes() > onnx::kMostBytesInMemory) {
      stored.file = file_;
      stored.offset = bytes.data() - contents_.data();
    } else {
      stored.tensor.bytes = Bytes::Own(std::string(bytes.substr(0, spec.bytes())));
    }
    return std::make_shared<const onnx::StoredTensor>(std::move(stored));
  }

 private:
  const std::shared_ptr<const onnx::OpenFile> file_;
  const std::string_view contents_;
  std::vector<std::string_view> buffers_;
  int64_t dense_bytes_;  // That sparse tensors may still grow to.
};

}  // namespace

std::vector<TensorInfo> ReadTensors(const Table& model, const Table& subgraph,
                                    const std::shared_ptr<const onnx::OpenFile>& file,
                                    std::string_view contents) {
  enum {
    kTensors = 0,
    kShape = 0,
    kType,
    kBuffer,
    kName,
    kQuantization,
    kSparsity = 6,
    kSignature
  };
  BufferReader buffers(model, file, contents);
  std::vector<TensorInfo> tensors;
  for (const Table& table : subgraph.Children(kTensors)) {
    TensorInfo& tensor = tensors.emplace_back();
    tensor.name = table.Bytes(kName);
    SetType(table.Code(kType), tensor);
    if (!tensor.unsupported_type.empty()) continue;
    try {
      tensor.shape = table.Ints(kShape);
      tensor.quantization = QuantizationOf(table.Child(kQuantization), tensor.type);
      tensor.constant = buffers.Read({tensor.type, tensor.shape}, table.Number<uint32_t>(kBuffer),
                                     table.Child(kSparsity));
    } catch (const onnx::Refusal& refusal) {
      throw onnx::Refusal{
          WithContext("the tensor \"" + Printable(tensor.name) + "\"", refusal.status)};
    }
    if (Shape open = table.Ints(kSignature); !open.empty() && !tensor.constant) tensor.shape = open;
  }
  return tensors;
}

}  // namespace opserve::tflite
