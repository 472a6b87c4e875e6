#include "formats/npy.h"

#include <algorithm>

#include "core/status_macros.h"
#include "formats/file.h"
#include "formats/file_kind.h"
#include "formats/npy_header.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// The distance in bytes between neighbours along each axis, as the file stores them.
std::vector<int64_t> StoredStrides(const NpyHeader& header) {
  const int rank = header.spec.rank();
  std::vector<int64_t> strides(rank);
  int64_t stride = SizeOf(header.spec.dtype);
  for (int i = 0; i < rank; ++i) {
    const int axis = header.fortran_order ? i : rank - 1 - i;
    strides[axis] = stride;
    stride *= header.spec.shape[axis];
  }
  return strides;
}

// An aligned, little-endian, row-major copy of the elements.
absl::StatusOr<Bytes> Normalize(const NpyHeader& header, const Bytes& stored) {
  const Shape& shape = header.spec.shape;
  const int size = SizeOf(header.spec.dtype);
  const std::vector<int64_t> strides = StoredStrides(header);
  ASSIGN_OR_RETURN(WritableBytes copy, WritableBytes::Allocate(stored.size()));

  std::vector<int64_t> index(shape.size());
  int64_t offset = 0;
  for (std::byte* to = copy.data(); to != copy.data() + stored.size(); to += size) {
    std::copy_n(stored.data() + offset, size, to);
    if (header.big_endian) std::reverse(to, to + size);
    for (int axis = header.spec.rank() - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return std::move(copy).Finish();
}

}  // namespace

absl::StatusOr<Tensor> ParseNpy(const Bytes& contents) {
  if (const FileKind kind = Identify(contents); kind.format != FileFormat::kNpy) {
    return Invalid("the file is ", kind.description, ", not a .npy array");
  }
  ASSIGN_OR_RETURN(const NpyHeader header, ParseNpyHeader(AsText(contents)));
  const size_t needed = header.spec.bytes();
  const size_t held = contents.size() - header.data_offset;
  if (held < needed) {
    return Invalid("the .npy file is truncated: ", ToString(header.spec), " needs ", needed,
                   " bytes, but it holds ", held);
  }

  Bytes elements = contents.Slice(header.data_offset, needed);
  const bool aligned =
      reinterpret_cast<uintptr_t>(elements.data()) % SizeOf(header.spec.dtype) == 0;
  if (header.fortran_order || header.big_endian || !aligned) {
    ASSIGN_OR_RETURN(elements, Normalize(header, elements));
  }
  return Tensor{header.spec, std::move(elements)};
}

absl::StatusOr<Tensor> ReadNpy(const std::string& path) {
  ASSIGN_OR_RETURN(const Bytes contents, ReadFile(path));
  absl::StatusOr<Tensor> tensor = ParseNpy(contents);
  RETURN_IF_ERROR(WithContext(path, tensor.status()));
  return tensor;
}

std::vector<Bytes> EncodeNpy(const Tensor& tensor) {
  return {Bytes::Own(FormatNpyHeader(tensor.spec)), tensor.bytes};
}

absl::Status WriteNpy(const std::string& path, const Tensor& tensor) {
  ASSIGN_OR_RETURN(StagedFile file, StagedFile::Write(path, EncodeNpy(tensor)));
  return file.Commit();
}

}  // namespace opserve
