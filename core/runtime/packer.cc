#include "core/runtime/packer.h"

#include <stdexcept>
#include <utility>

namespace cq {
namespace {

// Up to about here, packing everything costs less than finding the changes.
constexpr size_t kSmallBlocks = 6;
constexpr size_t kSmallPieces = 16;

uint64_t LowBits(size_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

}  // namespace

Packer::Packer(std::span<std::byte> object, std::span<const std::byte> state,
               std::vector<FlatField> layout, CpuKind cpu)
    : object_(object.data()),
      layout_(std::move(layout)),
      cpu_(cpu),
      blocks_(object.size() / abi::kBlockBytes),
      parent_(blocks_),
      frozen_(blocks_),
      bias_(blocks_),
      tops_(blocks_),
      packed_(object.size() / 8) {
  std::memcpy(parent_.data(), object_, object.size());
  const auto state_begin = static_cast<size_t>(state.data() - object_);
  for (size_t byte = 0; byte < object.size(); ++byte) {
    if (byte < state_begin || byte >= state_begin + state.size()) {
      frozen_[byte / 8] |= uint64_t{0xff} << byte % 8 * 8;
    }
  }
  for (const FlatField& field : layout_) {
    Plan(field);
  }
  for (Piece& packed : packed_) {
    if (packed.mask != 0) {
      Place(packed);
    }
  }
  if (pieces_.empty()) {
    pieces_.emplace_back();
    key_bits_ = 1;
  }
  piece_ends_.resize((key_bits_ + 63) / 64);
  for (const Piece& piece : pieces_) {
    piece_ends_[piece.key_word] = &piece + 1;
  }
  small_ = blocks_ <= kSmallBlocks && pieces_.size() <= kSmallPieces &&
           cpu != CpuKind::kPortable;
}

void Packer::Plan(const FlatField& field) {
  // ListLayout() has made sure that a field lies within one word.
  const size_t word = field.offset / 8;
  const size_t shift = field.offset % 8 * 8;
  const size_t width =
      field.declared.in_use ? std::bit_width(field.declared.max) : 0;
  packed_[word].word = word;
  packed_[word].mask |= LowBits(width) << shift;
  frozen_[word] |= (LowBits(field.declared.bytes * 8) & ~LowBits(width))
                   << shift;
  if (width > 0) {
    bias_[word] |= (LowBits(width) - field.declared.max) << shift;
    tops_[word] |= uint64_t{1} << (shift + width - 1);
  }
}

void Packer::Place(Piece& packed) {
  packed.key_word = key_bits_ / 64;
  packed.key_shift = key_bits_ % 64;
  key_bits_ += std::popcount(packed.mask);
  const uint64_t fitting =
      PortableCpu::Scatter(LowBits(64 - packed.key_shift), packed.mask);
  pieces_.push_back({fitting, packed.word, packed.key_word, packed.key_shift});
  if (fitting != packed.mask) {
    pieces_.push_back(
        {packed.mask & ~fitting, packed.word, packed.key_word + 1, 0});
  }
}

void Packer::Load(const uint64_t* key) {
  WithCpu(cpu_, [&]<typename Cpu>(Cpu) { Cpu::Run([&] { Load<Cpu>(key); }); });
}

bool Packer::TakeKey(uint64_t* key) {
  return WithCpu(cpu_, [&]<typename Cpu>(Cpu) {
    return Cpu::Run([&] { return TakeKey<Cpu>(key); });
  });
}

void Packer::DropChanges() {
  std::memcpy(object_, parent_.data(), blocks_ * abi::kBlockBytes);
}

void Packer::ThrowIllegal() const {
  for (const FlatField& field : layout_) {
    uint64_t now = 0;
    std::memcpy(&now, object_ + field.offset, field.declared.bytes);
    if (field.declared.in_use && now > field.declared.max) {
      throw std::logic_error(OutOfRange(field, now));
    }
    if (!field.declared.in_use && now != field.value) {
      throw std::logic_error("it writes " + field.path +
                             ", which is beyond the declared length");
    }
  }
  throw std::logic_error(
      "it changes a member of the model that is not in `state`");
}

}  // namespace cq
