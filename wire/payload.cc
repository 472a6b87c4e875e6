#include "wire/payload.h"

#include <cstdint>
#include <cstring>
#include <memory>

namespace opserve::wire {

void Payload::Append(Bytes piece) {
  if (piece.size() == 0) return;
  size_ += piece.size();
  pieces_.push_back(std::move(piece));
}

void Payload::Append(const Payload& more) {
  for (const Bytes& piece : more.pieces_) Append(piece);
}

void Payload::CopyTo(std::byte* destination) const {
  for (const Bytes& piece : pieces_) {
    std::memcpy(destination, piece.data(), piece.size());
    destination += piece.size();
  }
}

Bytes Payload::Copy() const {
  if (size_ == 0) return {};
  std::shared_ptr<std::byte[]> memory = std::make_unique_for_overwrite<std::byte[]>(size_);
  CopyTo(memory.get());
  const std::span<const std::byte> view(memory.get(), size_);
  return {view, std::move(memory)};
}

std::string Payloads::Attach(Payload payload) {
  // Contents as long as a ticket could pass for one.
  if (payload.size() >= kCopiedBelow || payload.size() == kTicketSize) {
    return Hold(std::move(payload));
  }
  std::string contents(payload.size(), '\0');
  payload.CopyTo(reinterpret_cast<std::byte*>(contents.data()));
  return contents;
}

// A ticket is an index into `attached_`. No bytes need no ticket, so an empty field stays absent.
std::string Payloads::Hold(Payload payload) {
  if (payload.size() == 0) return {};
  const auto index = static_cast<uint32_t>(attached_.size());
  attached_.push_back(std::move(payload));
  return {reinterpret_cast<const char*>(&index), sizeof(index)};
}

const Payload* Payloads::Find(const std::string& ticket) const {
  uint32_t index = 0;
  if (ticket.size() != kTicketSize) return nullptr;
  std::memcpy(&index, ticket.data(), sizeof(index));
  return index < attached_.size() ? &attached_[index] : nullptr;
}

Payload Payloads::Get(const std::string& field) const {
  if (field.empty()) return {};
  const Payload* payload = Find(field);
  if (payload != nullptr) return *payload;
  return Payload(Payload(Bytes(std::as_bytes(std::span(field)), nullptr)).Copy());
}

}  // namespace opserve::wire
