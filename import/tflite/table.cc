#include "import/tflite/table.h"

#include <algorithm>

#include "import/onnx/refusal.h"

namespace opserve::tflite {

// A larger file keeps its weights after the FlatBuffer.
FlatBuffer::FlatBuffer(std::string_view bytes, const char* what)
    : start_(reinterpret_cast<const uint8_t*>(bytes.data())),
      what_(what),
      verifier_(start_, std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                /*max_depth=*/1, /*max_tables=*/1 << 22),
      allowance_(16 * std::ssize(bytes) + (1 << 20)) {}

Table FlatBuffer::Root() { return {this, Follow(start_)}; }

void FlatBuffer::Expect(bool sound) const {
  if (!sound) onnx::Refuse(what_, " is truncated or damaged");
}

const uint8_t* FlatBuffer::Follow(const uint8_t* place) {
  const auto offset = verifier_.VerifyOffset(static_cast<size_t>(place - start_));
  Expect(offset != 0);
  return place + offset;
}

Table::Table(FlatBuffer* buffer, const uint8_t* start)
    : buffer_(buffer), table_(reinterpret_cast<const flatbuffers::Table*>(start)) {
  if (table_ == nullptr) return;
  buffer->Expect(table_->VerifyTableStart(buffer->verifier_) && buffer->verifier_.EndTable());
}

const uint8_t* Table::Target(int field) const {
  const uint8_t* const place = table_ == nullptr ? nullptr : table_->GetAddressOf(OffsetOf(field));
  return place == nullptr ? nullptr : buffer_->Follow(place);
}

std::string_view Table::Elements(int field, size_t size) const {
  const uint8_t* const list = Target(field);
  if (list == nullptr) return {};
  buffer_->Expect(buffer_->verifier_.VerifyVectorOrString(list, size));
  const size_t bytes = flatbuffers::ReadScalar<flatbuffers::uoffset_t>(list) * size;
  buffer_->Expect((buffer_->allowance_ -= static_cast<int64_t>(bytes)) >= 0);
  return {reinterpret_cast<const char*>(list) + sizeof(flatbuffers::uoffset_t), bytes};
}

Table Table::Child(int field) const { return {buffer_, Target(field)}; }

std::vector<Table> Table::Children(int field) const {
  constexpr size_t kSize = sizeof(flatbuffers::uoffset_t);
  const std::string_view offsets = Elements(field, kSize);
  std::vector<Table> children;
  for (size_t i = 0; i < offsets.size(); i += kSize) {
    children.push_back({buffer_, buffer_->Follow(reinterpret_cast<const uint8_t*>(&offsets[i]))});
  }
  return children;
}

}  // namespace opserve::tflite
