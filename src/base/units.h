// The three kinds of position that a loader juggles, as types that do not mix, and the arithmetic on them.
#pragma once

#include <compare>
#include <cstdint>

namespace dlgraft {

template <typename Tag>
struct Position {
  uint64_t value = 0;

  constexpr Position() = default;
  constexpr explicit Position(uint64_t position) : value(position) {}

  friend constexpr bool operator==(Position, Position) = default;
  friend constexpr std::strong_ordering operator<=>(Position a, Position b) { return a.value <=> b.value; }
  friend constexpr Position operator+(Position at, uint64_t bytes) { return Position(at.value + bytes); }
  friend constexpr Position operator-(Position at, uint64_t bytes) { return Position(at.value - bytes); }
  friend constexpr uint64_t operator-(Position end, Position start) { return end.value - start.value; }
};

// Bytes from the start of an image's file.
using FileOffset = Position<struct FileOffsetTag>;
// An address as the image states it, before the load bias: an ELF virtual address or a PE RVA.
using LinkAddress = Position<struct LinkAddressTag>;
// An address in the process that runs the image, which offline is not this one.
using Address = Position<struct AddressTag>;

template <typename T>
Address address_of(T* pointer) {
  return Address(reinterpret_cast<uintptr_t>(pointer));
}

// Only for addresses in this process. T may be a function type.
template <typename T = void>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address.value);
}

constexpr bool is_power_of_two(uint64_t value) { return value != 0 && (value & (value - 1)) == 0; }
constexpr uint64_t align_down(uint64_t value, uint64_t alignment) { return value & ~(alignment - 1); }
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) { return align_down(value + alignment - 1, alignment); }

template <typename Tag>
constexpr Position<Tag> align_down(Position<Tag> at, uint64_t alignment) {
  return Position<Tag>(align_down(at.value, alignment));
}

template <typename Tag>
constexpr Position<Tag> align_up(Position<Tag> at, uint64_t alignment) {
  return Position<Tag>(align_up(at.value, alignment));
}

// Whether [offset, offset + size) lies in [0, limit). It cannot overflow.
constexpr bool fits(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

}  // namespace dlgraft
