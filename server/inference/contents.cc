#include "server/inference/contents.h"

#include <cstring>
#include <vector>

#include "core/status_macros.h"
#include "inference/inference.pb.h"
#include "server/inference/datatypes.h"

namespace opserve::oip {
namespace {

using inference::InferTensorContents;

int64_t CountInAllLists(const InferTensorContents& c) {
  return int64_t{c.bool_contents_size()} + c.int_contents_size() + c.int64_contents_size() +
         c.uint_contents_size() + c.uint64_contents_size() + c.fp32_contents_size() +
         c.fp64_contents_size() + c.bytes_contents_size();
}

// Packs the one list that a tensor's type allows.
struct Packer {
  template <class Stored, class Listed>
  absl::StatusOr<Bytes> Pack(const char* field,
                             const google::protobuf::RepeatedField<Listed>& list) const {
    if (list.size() != spec.elements() || list.size() != listed) {
      return Invalid(name, " is ", DatatypeOf(spec.dtype), " ", ToString(spec.shape),
                     ", so it needs an entry of raw_input_contents, or ", spec.elements(),
                     " numbers in contents.", field, "; it has ", list.size(), " there and ",
                     listed - list.size(), " in other lists");
    }
    std::vector<Stored> packed(list.begin(), list.end());
    if constexpr (sizeof(Stored) < sizeof(Listed)) {
      for (int i = 0; i < list.size(); ++i) {
        if (packed[i] == list[i]) continue;
        return Invalid(name, " holds ", list[i], ", which is outside the range of ",
                       DatatypeOf(spec.dtype));
      }
    }
    return Bytes::Own(std::move(packed));
  }

  absl::string_view name;
  const TensorSpec& spec;
  int64_t listed;
};

}  // namespace

bool HasElements(const InferTensorContents& contents) { return CountInAllLists(contents) > 0; }

absl::StatusOr<Bytes> DecodeContents(absl::string_view name, const TensorSpec& spec,
                                     const InferTensorContents& contents) {
  const Packer packer{name, spec, CountInAllLists(contents)};
  switch (spec.dtype) {
    case DType::kBool:
      return packer.Pack<uint8_t>("bool_contents", contents.bool_contents());
    case DType::kU8:
      return packer.Pack<uint8_t>("uint_contents", contents.uint_contents());
    case DType::kU16:
      return packer.Pack<uint16_t>("uint_contents", contents.uint_contents());
    case DType::kU32:
      return packer.Pack<uint32_t>("uint_contents", contents.uint_contents());
    case DType::kU64:
      return packer.Pack<uint64_t>("uint64_contents", contents.uint64_contents());
    case DType::kS8:
      return packer.Pack<int8_t>("int_contents", contents.int_contents());
    case DType::kS16:
      return packer.Pack<int16_t>("int_contents", contents.int_contents());
    case DType::kS32:
      return packer.Pack<int32_t>("int_contents", contents.int_contents());
    case DType::kS64:
      return packer.Pack<int64_t>("int64_contents", contents.int64_contents());
    case DType::kF32:
      return packer.Pack<float>("fp32_contents", contents.fp32_contents());
    case DType::kF64:
      return packer.Pack<double>("fp64_contents", contents.fp64_contents());
    default:
      if (spec.elements() == 0 && packer.listed == 0) return Bytes();
      return Invalid(name, " is ", DatatypeOf(spec.dtype), ", which needs raw_input_contents");
  }
}

absl::StatusOr<wire::Images> DecodeFiles(absl::string_view name, int64_t count,
                                         const std::optional<wire::Payload>& raw,
                                         const InferTensorContents& contents,
                                         const wire::Payloads& payloads) {
  constexpr int64_t kMostFiles = 4096;
  if (count < 1 || count > kMostFiles)
    return Invalid(name, " has ", count, " images; it takes 1 to ", kMostFiles);
  wire::Images images;
  for (const std::string& file : contents.bytes_contents())
    images.files.push_back(payloads.Get(file));
  Bytes rest = !raw ? Bytes() : raw->pieces().size() == 1 ? raw->pieces()[0] : raw->Copy();
  while (rest.size() > 0 && std::ssize(images.files) < count) {
    uint32_t size = 0;
    std::memcpy(&size, rest.data(), std::min(sizeof(size), rest.size()));
    if (rest.size() < sizeof(size) + size) {
      return Invalid(name, " is BYTES, so each of its images must follow its length in four bytes");
    }
    images.files.emplace_back(rest.Slice(sizeof(size), size));
    rest = rest.Slice(sizeof(size) + size, rest.size() - sizeof(size) - size);
  }
  if (std::ssize(images.files) == count && rest.size() == 0) return images;
  return Invalid(name, " has another number of images than the ", count, " of its shape");
}

}  // namespace opserve::oip
