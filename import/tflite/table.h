// Reads a FlatBuffer by the numbers of its fields. Each part is verified before it is used, and one
// that fails is refused.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <string_view>
#include <vector>

namespace opserve::tflite {

class Table;

class FlatBuffer {
 public:
  // `bytes` outlive it, and start at a multiple of 8. Errors call them `what`.
  FlatBuffer(std::string_view bytes, const char* what);

  Table Root();

 private:
  friend class Table;

  void Expect(bool sound) const;
  // Where the offset at `place` points.
  const uint8_t* Follow(const uint8_t* place);

  const uint8_t* const start_;
  const char* const what_;
  flatbuffers::Verifier verifier_;
  int64_t allowance_;  // Of bytes to read. Many offsets could point to one long list.
};

// One that is absent has no fields.
class Table {
 public:
  explicit operator bool() const { return table_ != nullptr; }

  template <class T>
  T Number(int field, T fallback = 0) const {
    if (table_ == nullptr) return fallback;
    buffer_->Expect(table_->VerifyField<T>(buffer_->verifier_, OffsetOf(field), sizeof(T)));
    return table_->GetField<T>(OffsetOf(field), fallback);
  }
  int64_t Int(int field, int32_t fallback = 0) const { return Number(field, fallback); }
  // An enumeration, or the type of a union.
  int Code(int field) const { return Number<uint8_t>(field); }
  bool Flag(int field) const { return Code(field) != 0; }

  // A string, or a list of bytes.
  std::string_view Bytes(int field) const { return Elements(field, 1); }

  template <class Stored, class T = Stored>
  std::vector<T> List(int field) const {
    const std::string_view bytes = Elements(field, sizeof(Stored));
    std::vector<Stored> list(bytes.size() / sizeof(Stored));
    bytes.copy(reinterpret_cast<char*>(list.data()), bytes.size());
    return {list.begin(), list.end()};
  }
  std::vector<int64_t> Ints(int field) const { return List<int32_t, int64_t>(field); }

  Table Child(int field) const;
  std::vector<Table> Children(int field) const;

 private:
  friend class FlatBuffer;

  Table(FlatBuffer* buffer, const uint8_t* start);

  static flatbuffers::voffset_t OffsetOf(int field) {
    return static_cast<flatbuffers::voffset_t>(4 + 2 * field);
  }
  // Null if the field is absent.
  const uint8_t* Target(int field) const;
  std::string_view Elements(int field, size_t size) const;

  FlatBuffer* buffer_;
  const flatbuffers::Table* table_;
};

}  // namespace opserve::tflite
