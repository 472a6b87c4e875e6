// Reads the fields of a protobuf message, and checks each one's wire type.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "protozero/pbf_reader.hpp"

namespace opserve::onnx {

// Bytes that are no such message throw protozero::exception.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  // The number of the next field, or 0 at the end. A field that was not read is skipped.
  uint32_t Next() {
    if (unread_) reader_.skip();
    unread_ = reader_.next();
    return unread_ ? reader_.tag() : 0;
  }

  int64_t Int() { return Take(Wire::varint).get_int64(); }
  std::string Text() { return std::string(View()); }
  std::string_view View() {
    const protozero::data_view view = Take(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  // These read one value of a list, or a packed run of them.
  void AppendInts(std::vector<int64_t>& list) {
    if (reader_.wire_type() == Wire::varint) return list.push_back(Int());
    for (const int64_t value : Take(Wire::length_delimited).get_packed_int64()) {
      list.push_back(value);
    }
  }
  std::string_view Fixed() {
    const size_t size = reader_.wire_type() == Wire::fixed32 ? 4 : 8;
    if (reader_.wire_type() == Wire::length_delimited) return View();
    const char* const start = reader_.data().data();
    Take(size == 4 ? Wire::fixed32 : Wire::fixed64).skip();
    return {start, size};
  }

 private:
  using Wire = protozero::pbf_wire_type;

  protozero::pbf_reader& Take(Wire type) {
    if (reader_.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
    unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

}  // namespace opserve::onnx
