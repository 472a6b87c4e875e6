#include "wire/tensors.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "opserve/v1/model.pb.h"
#include "opserve/v1/tensor.pb.h"
#include "wire/fields.h"

namespace opserve::wire {
namespace {

Quantization DecodeQuantization(const v1::Quantization& message) {
  return {{message.scale().begin(), message.scale().end()},
          {message.zero_point().begin(), message.zero_point().end()},
          message.has_axis() ? std::optional(message.axis()) : std::nullopt};
}

template <class Message>
absl::StatusOr<TensorSpec> ReadSpec(absl::string_view name, const Message& message) {
  const absl::StatusOr<std::optional<DType>> dtype = DecodeEnum<DType>("dtype", message.dtype());
  if (!dtype.ok()) return WithContext(name, dtype.status());
  if (!dtype->has_value()) return Invalid(name, " has no dtype, such as DTYPE_F32");
  return TensorSpec{**dtype,
                    {message.shape().begin(), message.shape().end()},
                    DecodeQuantization(message.quantization())};
}

template <class Message>
void WriteSpec(const TensorSpec& spec, Message& message) {
  message.set_dtype(static_cast<v1::Dtype>(EnumNumber(spec.dtype)));
  message.mutable_shape()->Assign(spec.shape.begin(), spec.shape.end());
  const Quantization& q = spec.quantization;
  if (q == Quantization{}) return;
  v1::Quantization& quantization = *message.mutable_quantization();
  quantization.mutable_scale()->Assign(q.scale.begin(), q.scale.end());
  quantization.mutable_zero_point()->Assign(q.zero_point.begin(), q.zero_point.end());
  if (q.axis) quantization.set_axis(*q.axis);
}

absl::Status CheckOneSource(absl::string_view name, const v1::Tensor& message) {
  const char* found = nullptr;
  for (const auto& [field, given] : {
           std::pair("data", !message.data().empty()),
           std::pair("values", !message.values().empty()),
           std::pair("int_values", !message.int_values().empty()),
           std::pair("uint_values", !message.uint_values().empty()),
           std::pair("stored", !message.stored().empty()),
           std::pair("shared_memory", message.has_shared_memory()),
           std::pair("chunked", message.chunked()),
           std::pair("file", !message.file().empty()),
           std::pair("images", !message.images().empty()),
       }) {
    if (given && found != nullptr) {
      return Invalid(name, " has both ", found, " and ", field, "; its elements come from one");
    }
    if (given) found = field;
  }
  return absl::OkStatus();
}

absl::StatusOr<Stored> DecodeStored(absl::string_view name, const v1::Tensor& message) {
  const std::string& id = message.stored();
  if (id.size() != 64 || !std::ranges::all_of(id, absl::ascii_isxdigit)) {
    return Invalid(name, ".stored is \"", Printable(id), "\", but an id is 64 hexadecimal digits");
  }
  if (message.dtype() != 0 || !message.shape().empty() || message.has_quantization()) {
    return Invalid(name, " is stored, so its id gives its dtype, shape and quantization; ",
                   "leave them out");
  }
  return Stored{absl::AsciiStrToLower(id)};
}

// Like Tensor::FromScalars, whose list would take 16 bytes for what may be one on the wire.
template <class Number>
absl::StatusOr<Payload> PackNumbers(absl::string_view name, const TensorSpec& spec,
                                    const google::protobuf::RepeatedField<Number>& numbers) {
  if (spec.elements() != numbers.size()) {
    return Invalid(name, ": shape ", ToString(spec.shape), " needs ", spec.elements(),
                   " values, not ", numbers.size());
  }
  const size_t size = SizeOf(spec.dtype);
  std::vector<std::byte> bytes(spec.bytes());
  for (int i = 0; i < numbers.size(); ++i) {
    const absl::StatusOr<uint64_t> bits = EncodeScalar(numbers[i], spec.dtype);
    if (!bits.ok()) return WithContext(absl::StrCat(name, ": element ", i), bits.status());
    std::memcpy(&bytes[i * size], &*bits, size);
  }
  return Payload(Bytes::Own(std::move(bytes)));
}

// Of the three lists, just one is filled.
absl::StatusOr<Payload> DecodeNumbers(absl::string_view name, const TensorSpec& spec,
                                      const v1::Tensor& message) {
  if (!message.int_values().empty()) return PackNumbers(name, spec, message.int_values());
  if (!message.uint_values().empty()) return PackNumbers(name, spec, message.uint_values());
  return PackNumbers(name, spec, message.values());
}

void EncodeNumbers(const TensorSpec& spec, const Payload& payload, v1::Tensor& message) {
  const Tensor tensor{spec, payload.pieces().size() == 1 ? payload.pieces()[0] : payload.Copy()};
  for (int64_t i = 0, count = spec.elements(); i < count; ++i) {
    const Scalar value = tensor.At(i);
    if (spec.dtype == DType::kS64) {
      message.add_int_values(std::get<int64_t>(value));
    } else if (spec.dtype == DType::kU64) {
      message.add_uint_values(std::get<uint64_t>(value));
    } else {
      message.add_values(ToDouble(value));
    }
  }
}

}  // namespace

absl::StatusOr<Shared> DecodeShared(const v1::SharedMemory& message) {
  RETURN_IF_ERROR(CheckKnownFields(message));
  if (message.region().empty()) return Invalid("shared_memory names no region");
  return Shared{message.region(), message.offset(), message.byte_size()};
}

void EncodeShared(const Shared& shared, v1::SharedMemory& message) {
  message.set_region(shared.region);
  message.set_offset(shared.offset);
  message.set_byte_size(shared.byte_size);
}

absl::StatusOr<WireTensor> DecodeTensor(absl::string_view name, const v1::Tensor& message,
                                        const Payloads& payloads) {
  const std::string shown = Printable(name);
  RETURN_IF_ERROR(WithContext(shown, CheckKnownFields(message)));
  RETURN_IF_ERROR(WithContext(shown, CheckKnownFields(message.quantization())));
  if (!message.ref().empty()) return Invalid(shown, " has a ref, which only a step's tensors may");
  RETURN_IF_ERROR(CheckOneSource(shown, message));

  WireTensor tensor{.name = std::string(name), .store = message.store()};
  if (!message.stored().empty()) {
    ASSIGN_OR_RETURN(tensor.source, DecodeStored(shown, message));
    return tensor;
  }
  if (!message.images().empty()) {
    if (message.dtype() != 0 || !message.shape().empty() || message.has_quantization() ||
        message.store()) {
      return Invalid(shown, " has images, which exclude dtype, shape, quantization and store");
    }
    auto& files = tensor.source.emplace<Images>().files;
    for (const std::string& image : message.images()) files.push_back(payloads.Get(image));
    return tensor;
  }
  if (!message.file().empty()) {
    if (message.dtype() != 0 || !message.shape().empty()) {
      return Invalid(shown, " is a file, which gives its dtype and shape; leave them out");
    }
    tensor.spec.quantization = DecodeQuantization(message.quantization());
    tensor.source = File{message.file()};
    return tensor;
  }

  ASSIGN_OR_RETURN(TensorSpec spec, ReadSpec(shown, message));
  ASSIGN_OR_RETURN(tensor.spec, CheckSpec(shown, std::move(spec)));
  tensor.numbers =
      !message.values().empty() || !message.int_values().empty() || !message.uint_values().empty();
  if (message.chunked()) {
    tensor.source = Chunked{};
  } else if (message.has_shared_memory()) {
    absl::StatusOr<Shared> shared = DecodeShared(message.shared_memory());
    if (!shared.ok()) return WithContext(shown, shared.status());
    tensor.source = *std::move(shared);
  } else if (tensor.numbers) {
    ASSIGN_OR_RETURN(tensor.source, DecodeNumbers(shown, tensor.spec, message));
  } else {
    Payload data = payloads.Get(message.data());
    RETURN_IF_ERROR(CheckByteSize(shown, tensor.spec, data.size()));
    tensor.source = std::move(data);
  }
  return tensor;
}

void EncodeTensor(const WireTensor& tensor, v1::Tensor& message, Payloads& payloads) {
  if (!tensor.name.empty()) message.set_name(tensor.name);
  message.set_store(tensor.store);
  if (const auto* stored = std::get_if<Stored>(&tensor.source)) {
    message.set_stored(stored->id);
    return;
  }
  if (const auto* images = std::get_if<Images>(&tensor.source)) {
    for (const Payload& file : images->files) message.add_images(payloads.Attach(file));
    return;
  }
  WriteSpec(tensor.spec, message);
  if (const auto* payload = std::get_if<Payload>(&tensor.source)) {
    if (tensor.numbers) {
      EncodeNumbers(tensor.spec, *payload, message);
    } else {
      message.set_data(payloads.Attach(*payload));
    }
  } else if (const auto* shared = std::get_if<Shared>(&tensor.source)) {
    EncodeShared(*shared, *message.mutable_shared_memory());
  } else if (const auto* file = std::get_if<File>(&tensor.source)) {
    message.clear_dtype();
    message.clear_shape();
    message.set_file(file->path);
  } else {
    message.set_chunked(true);
  }
}

absl::StatusOr<TensorSpec> DecodeSpec(const v1::ModelTensor& message) {
  return ReadSpec(Printable(message.name()), message);
}

void EncodeSpec(const TensorSpec& spec, v1::ModelTensor& message) { WriteSpec(spec, message); }

}  // namespace opserve::wire
