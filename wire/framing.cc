#include "wire/framing.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "wire/errors.h"

namespace opserve::wire {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// A byte of text or of a list of integers can become 60 on its way to a plan. So this many of them
// count as one part of a message.
constexpr int64_t kBytesPerPart = 32;

// Floats grow less, and so do a tensor's elements, which are packed at once. Both may be many.
bool IsExempt(const FieldDescriptor* field) {
  if (field == nullptr) return false;
  const std::string& owner = field->containing_type()->name();
  return field->type() == FieldDescriptor::TYPE_FLOAT || owner == "InferTensorContents" ||
         (owner == "Tensor" && field->name().ends_with("values"));
}

// Reads slices in order, and can tell which of them hold a range of the message.
class SliceReader final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  explicit SliceReader(std::vector<grpc::Slice> slices)
      : slices_(std::make_shared<const std::vector<grpc::Slice>>(std::move(slices))) {
    starts_.reserve(slices_->size() + 1);
    starts_.push_back(0);
    for (const grpc::Slice& slice : *slices_) starts_.push_back(starts_.back() + slice.size());
  }

  bool Next(const void** data, int* size) override {
    if (position_ == starts_.back()) return false;
    const std::span<const std::byte> rest = RestOfSlice(position_);
    *data = rest.data();
    *size = static_cast<int>(rest.size());
    position_ += rest.size();
    return true;
  }
  void BackUp(int count) override { position_ -= count; }
  bool Skip(int count) override {
    const size_t wanted = position_ + count;
    position_ = std::min(wanted, starts_.back());
    return position_ == wanted;
  }
  int64_t ByteCount() const override { return static_cast<int64_t>(position_); }

  Payload View(size_t offset, size_t size) const {
    Payload payload;
    while (payload.size() < size) {
      const std::span<const std::byte> rest = RestOfSlice(offset + payload.size());
      payload.Append(Bytes(rest.first(std::min(rest.size(), size - payload.size())), slices_));
    }
    return payload;
  }

 private:
  std::span<const std::byte> RestOfSlice(size_t offset) const {
    const size_t index = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
    const grpc::Slice& slice = (*slices_)[index];
    return std::as_bytes(std::span(slice.begin(), slice.size())).subspan(offset - starts_[index]);
  }

  std::shared_ptr<const std::vector<grpc::Slice>> slices_;
  std::vector<size_t> starts_;  // Of each slice, and then the end.
  size_t position_ = 0;
};

// Copies an encoded message, with other contents in its `bytes` fields. Parsing trades contents for
// tickets, and serialising trades them back.
class Rewriter {
 public:
  // Consumes a field's `size` bytes from the input, and gives what replaces them.
  using Replace = absl::FunctionRef<std::optional<Payload>(int size)>;

  Rewriter(CodedInputStream& input, Replace replace, int64_t max_parts = kMaxMessageBytes)
      : input_(input), replace_(replace), allowance_(max_parts * kBytesPerPart) {}

  // Copies the next `size` bytes, a message of this type. False if it is malformed.
  bool CopyMessage(const Descriptor& type, int size) {
    if (!input_.IncrementRecursionDepth()) return false;
    const CodedInputStream::Limit outer = input_.PushLimit(size);
    while (input_.BytesUntilLimit() > 0) {
      if (!CopyField(type)) return false;
    }
    input_.DecrementRecursionDepthAndPopLimit(outer);
    return true;
  }

  bool too_many_parts() const { return allowance_ < 0; }
  size_t size() const { return text_.size() + spliced_bytes_; }

  // The result, less the replacements of kCopiedBelow bytes or more.
  const std::string& text() const { return text_; }

  // The whole result.
  std::vector<grpc::Slice> Slices() const {
    std::vector<grpc::Slice> slices;
    size_t done = 0;
    for (const Splice& splice : splices_) {
      slices.emplace_back(text_.data() + done, splice.position - done);
      done = splice.position;
      for (const Bytes& piece : splice.payload.pieces()) {
        slices.emplace_back(
            const_cast<std::byte*>(piece.data()), piece.size(),
            [](void* share) { delete static_cast<Bytes*>(share); }, new Bytes(piece));
      }
    }
    if (done < text_.size()) slices.emplace_back(text_.data() + done, text_.size() - done);
    return slices;
  }

 private:
  enum WireType : uint8_t {
    kVarint = 0,
    kFixed64 = 1,
    kDelimited = 2,
    kStartGroup = 3,
    kEndGroup = 4,
    kFixed32 = 5
  };

  struct Splice {
    size_t position;  // In `text_`.
    Payload payload;
  };

  bool Spend(int64_t bytes) { return (allowance_ -= bytes) >= 0; }

  bool CopyField(const Descriptor& type) {
    constexpr int kLongestTagOrSize = 5;  // For protobuf's parser. Its stream takes more.
    const int tag_start = input_.CurrentPosition();
    const uint32_t tag = input_.ReadTag();
    const int value_start = input_.CurrentPosition();
    if (tag >> 3 == 0 || value_start - tag_start > kLongestTagOrSize) return false;
    InsertVarint(text_.size(), tag);
    if ((tag & 7) == kStartGroup || (tag & 7) == kEndGroup) {
      open_groups_ += (tag & 7) == kStartGroup ? 1 : -1;  // The parser checks that they pair up.
      return Spend(kBytesPerPart);
    }
    if ((tag & 7) == kFixed64) return CopyRaw(8);
    if ((tag & 7) == kFixed32) return CopyRaw(4);
    uint64_t value = 0;
    if (!input_.ReadVarint64(&value)) return false;
    // No message has a group, so all that is in one is unknown.
    const FieldDescriptor* const field =
        open_groups_ == 0 ? type.FindFieldByNumber(static_cast<int>(tag >> 3)) : nullptr;
    if ((tag & 7) == kVarint) {
      InsertVarint(text_.size(), value);
      return IsExempt(field) || Spend(1);
    }
    if ((tag & 7) != kDelimited || value > static_cast<uint64_t>(input_.BytesUntilLimit()) ||
        input_.CurrentPosition() - value_start > kLongestTagOrSize) {
      return false;
    }
    return CopyDelimited(field, static_cast<int>(value));
  }

  bool CopyDelimited(const FieldDescriptor* field, int size) {
    if (!Spend(kBytesPerPart)) return false;
    if (field != nullptr && size > 0) {
      if (field->type() == FieldDescriptor::TYPE_BYTES) return ReplaceBytes(size);
      if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
        return CopyNested(*field->message_type(), size);
      }
    }
    if (!IsExempt(field) && !Spend(size)) return false;
    InsertVarint(text_.size(), size);
    return CopyRaw(size);
  }

  // The length comes first, but is known last.
  bool CopyNested(const Descriptor& type, int old_size) {
    const size_t position = text_.size();
    const size_t start = size();
    const size_t first_splice = splices_.size();
    if (!CopyMessage(type, old_size)) return false;
    const size_t shift = InsertVarint(position, size() - start);
    for (Splice& splice : std::span(splices_).subspan(first_splice)) splice.position += shift;
    return true;
  }

  bool ReplaceBytes(int size) {
    std::optional<Payload> payload = replace_(size);
    if (!payload) return false;
    InsertVarint(text_.size(), payload->size());
    if (payload->size() < kCopiedBelow) {
      payload->CopyTo(Extend(payload->size()));
    } else {
      spliced_bytes_ += payload->size();
      splices_.push_back({text_.size(), *std::move(payload)});
    }
    return true;
  }

  bool CopyRaw(int size) { return input_.ReadRaw(Extend(size), size); }

  std::byte* Extend(size_t size) {
    text_.resize(text_.size() + size);
    return reinterpret_cast<std::byte*>(text_.data() + text_.size() - size);
  }

  size_t InsertVarint(size_t position, uint64_t value) {
    std::array<uint8_t, 10> digits{};
    const size_t size =
        CodedOutputStream::WriteVarint64ToArray(value, digits.data()) - digits.data();
    text_.insert(position, reinterpret_cast<const char*>(digits.data()), size);
    return size;
  }

  CodedInputStream& input_;
  Replace replace_;
  int64_t allowance_;
  std::string text_;
  std::vector<Splice> splices_;
  size_t spliced_bytes_ = 0;
  int open_groups_ = 0;
};

absl::Status Malformed(const google::protobuf::Message& message) {
  return Invalid("the message is not a valid ", message.GetTypeName());
}

absl::Status CheckSize(const google::protobuf::Message& message, size_t size) {
  if (size <= kMaxMessageBytes) return absl::OkStatus();
  return MessageTooLarge(absl::StrCat("an ", message.GetTypeName(), " of ", size,
                                      " bytes passes protobuf's limit of 2 GiB; use RunChunked"));
}

}  // namespace

absl::StatusOr<Payloads> Parse(const grpc::ByteBuffer& buffer, google::protobuf::Message& message,
                               int64_t max_parts) {
  std::vector<grpc::Slice> slices;
  if (!buffer.Dump(&slices).ok()) return Invalid("the call has no ", message.GetTypeName());
  RETURN_IF_ERROR(CheckSize(message, buffer.Length()));
  SliceReader reader(std::move(slices));
  Payloads payloads;
  if (buffer.Length() < kCopiedBelow) {
    if (!message.ParseFromZeroCopyStream(&reader)) return Malformed(message);
    return payloads;
  }
  CodedInputStream input(&reader);
  const auto take = [&](int size) -> std::optional<Payload> {
    const int offset = input.CurrentPosition();
    if (!input.Skip(size)) return std::nullopt;
    return Payload(Bytes::Own(payloads.Hold(reader.View(offset, size))));
  };
  Rewriter rewriter(input, take, max_parts);
  if (!rewriter.CopyMessage(*message.GetDescriptor(), static_cast<int>(buffer.Length())) ||
      rewriter.size() > kMaxMessageBytes || !message.ParseFromString(rewriter.text())) {
    if (!rewriter.too_many_parts()) return Malformed(message);
    return WithReason(absl::ResourceExhaustedError(
                          absl::StrCat("the message has too many steps, tensors, names "
                                       "or other list entries, over the limit --max_message_parts=",
                                       max_parts)),
                      Reason::kLimitExceeded);
  }
  return payloads;
}

absl::Status ParseScalars(const grpc::ByteBuffer& buffer, google::protobuf::Message& message) {
  std::vector<grpc::Slice> slices;
  if (!buffer.Dump(&slices).ok()) return Malformed(message);
  SliceReader reader(std::move(slices));
  CodedInputStream input(&reader);
  std::map<int, std::pair<int, int>> places;  // Of each field's last value.
  for (int start = 0; const uint32_t tag = input.ReadTag(); start = input.CurrentPosition()) {
    if (!google::protobuf::internal::WireFormatLite::SkipField(&input, tag)) break;
    const FieldDescriptor* const field =
        message.GetDescriptor()->FindFieldByNumber(static_cast<int>(tag >> 3));
    const int size = input.CurrentPosition() - start;
    if (field != nullptr && !field->is_repeated() && field->message_type() == nullptr &&
        size < static_cast<int>(kCopiedBelow)) {
      places[field->number()] = {start, size};
    }
  }
  Payload kept;
  for (const auto& [number, place] : places)
    kept.Append(reader.View(place.first, place.second).Copy());
  const Bytes bytes = kept.Copy();
  const bool parsed = message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  return parsed ? absl::OkStatus() : Malformed(message);
}

absl::Status Serialize(const google::protobuf::Message& message, const Payloads& payloads,
                       grpc::ByteBuffer& buffer) {
  const size_t size = message.ByteSizeLong();
  RETURN_IF_ERROR(CheckSize(message, size));
  std::vector<grpc::Slice> slices;
  const grpc::Slice& plain = slices.emplace_back(size);
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(plain.begin()));
  if (!payloads.empty()) {
    CodedInputStream input(plain.begin(), static_cast<int>(size));
    const auto redeem = [&](int field_size) -> std::optional<Payload> {
      std::string field;
      if (!input.ReadString(&field, field_size)) return std::nullopt;
      if (field.size() != Payloads::kTicketSize) return Payload(Bytes::Own(std::move(field)));
      const Payload* payload = payloads.Find(field);
      return payload != nullptr ? std::optional(*payload) : std::nullopt;
    };
    Rewriter rewriter(input, redeem);
    if (!rewriter.CopyMessage(*message.GetDescriptor(), static_cast<int>(size))) {
      return absl::InternalError(
          absl::StrCat("a bytes field of ", message.GetTypeName(), " was not attached"));
    }
    RETURN_IF_ERROR(CheckSize(message, rewriter.size()));
    slices = rewriter.Slices();
  }
  grpc::ByteBuffer(slices.data(), slices.size()).Swap(&buffer);
  return absl::OkStatus();
}

}  // namespace opserve::wire
