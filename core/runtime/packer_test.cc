// Tests each CPU's packing code, on random layouts, against packing one bit at
// a time.

#include "core/runtime/packer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <iterator>
#include <random>
#include <stdexcept>
#include <vector>

#include "core/runtime/scalar_key_builder.h"
#include "core/system.h"

namespace cq {
namespace {

// An object of random bytes, most of them a state of fields and padding.
class RandomObject {
 public:
  explicit RandomObject(int seed) : random_(seed) {
    const size_t blocks = std::array{1, 1, 2, 3, 9, 20}[Below(6)];
    object_ = std::span(bytes_).first(blocks * abi::kBlockBytes);
    state_ = object_.subspan(8 * Below(2), object_.size() - 16);
    std::ranges::generate(object_,
                          [&] { return static_cast<std::byte>(random_()); });
    const size_t begin = state_.data() - object_.data();
    for (size_t offset = begin; offset < begin + state_.size();) {
      const size_t bytes = size_t{1} << Below(4);
      if (offset % bytes != 0) {
        continue;
      }
      const uint64_t max = random_() >> (64 - 8 * bytes) >> Below(8 * bytes);
      if (Below(8) == 0) {
        padding_.push_back(offset);
      } else {
        fields_.push_back(
            {.offset = offset,
             .declared = {
                 .bytes = bytes, .max = max, .in_use = Below(6) != 0}});
        fields_.back().value = LegalValue(fields_.back());
        Write(fields_.back(), fields_.back().value);
      }
      offset += bytes;
    }
  }

  Packer NewPacker(CpuKind cpu) { return {object_, state_, fields_, cpu}; }

  void ChangeLegally() {
    for (size_t changes = Below(4); changes > 0; --changes) {
      const FlatField& field = fields_[Below(fields_.size())];
      if (field.declared.in_use) {
        Write(field, LegalValue(field));
      }
    }
    if (!padding_.empty()) {
      object_[padding_[Below(padding_.size())]] ^= std::byte{0xff};
    }
  }

  void ChangeIllegally() {
    const FlatField& field = fields_[Below(fields_.size())];
    const uint64_t most = ~uint64_t{0} >> (64 - 8 * field.declared.bytes);
    if (!field.declared.in_use) {
      Write(field, field.value ^ 1);
    } else if (field.declared.max < most && Below(8) != 0) {
      Write(field, Below(2) == 0 ? field.declared.max + 1 : most);
    } else {
      object_.back() ^= std::byte{0x80};
    }
  }

  Key ExpectedKey() const {
    Key key(1);
    size_t bit = 0;
    for (const FlatField& field : fields_) {
      uint64_t value = 0;
      std::memcpy(&value, &object_[field.offset], field.declared.bytes);
      for (uint64_t max = field.declared.in_use ? field.declared.max : 0;
           max != 0; max >>= 1, value >>= 1, ++bit) {
        key.resize(bit / 64 + 1);
        key.back() |= (value & 1) << bit % 64;
      }
    }
    return key;
  }

 private:
  size_t Below(size_t bound) { return random_() % bound; }

  uint64_t LegalValue(const FlatField& field) {
    const uint64_t max = field.declared.max;
    return max == 0 || Below(3) == 0 ? max : random_() % max;
  }

  void Write(const FlatField& field, uint64_t value) {
    std::memcpy(&object_[field.offset], &value, field.declared.bytes);
  }

  alignas(abi::kBlockBytes) std::array<std::byte, 20 * abi::kBlockBytes> bytes_;
  std::mt19937_64 random_;
  std::span<std::byte> object_;
  std::span<std::byte> state_;
  std::vector<FlatField> fields_;
  std::vector<size_t> padding_;
};

void ExerciseLayout(int seed, CpuKind cpu) {
  RandomObject object(seed);
  Packer packer = object.NewPacker(cpu);
  Key parent = object.ExpectedKey();
  ASSERT_EQ((packer.key_bits() + 63) / 64, std::ssize(parent));
  for (int step = 0; step < 20; ++step) {
    packer.Load(parent.data());
    ASSERT_EQ(object.ExpectedKey(), parent);
    Key key(parent.size() + 1);
    object.ChangeIllegally();
    ASSERT_THROW(packer.TakeKey(key.data()), std::logic_error);
    packer.DropChanges();

    object.ChangeLegally();
    const Key expected = object.ExpectedKey();
    ASSERT_EQ(packer.TakeKey(key.data()), expected != parent);
    key.pop_back();
    ASSERT_EQ(key, expected);
    ASSERT_EQ(object.ExpectedKey(), parent);
    parent = key;
  }
}

template <typename Cpu>
void ExerciseKeyBuilder(int seed, CpuKind cpu) {
  RandomObject object(seed);
  Packer packer = object.NewPacker(cpu);
  KeyBuilder<Cpu> builder(packer);
  Key parent = object.ExpectedKey();
  const size_t words = parent.size();
  std::vector<uint64_t> keys(builder.slots() * words + 1);
  const auto take = [&](size_t slot) {
    Cpu::Run([&] { builder.Take(slot, keys.data()); });
  };
  for (size_t count : {size_t{1}, builder.slots(), size_t{5}, size_t{2}}) {
    Cpu::Run([&] { builder.Load(parent.data()); });
    std::vector<uint64_t> expected;
    for (size_t slot = 0; slot < count; ++slot) {
      ASSERT_EQ(object.ExpectedKey(), parent);
      object.ChangeLegally();
      std::ranges::copy(object.ExpectedKey(), std::back_inserter(expected));
      take(slot);
    }
    ASSERT_EQ(builder.Finish(count, keys.data()), count);
    ASSERT_TRUE(std::equal(expected.begin(), expected.end(), keys.begin()));

    const auto take_illegal = [&] {
      object.ChangeIllegally();
      take(count - 1);
      if (builder.Finish(count, keys.data()) == count - 1) {
        builder.ThrowIllegal(count - 1);
      }
    };
    ASSERT_THROW(take_illegal(), std::logic_error);
    packer.DropChanges();
    parent.assign(expected.end() - std::ssize(parent), expected.end());
  }
}

TEST(Packer, EveryCpuPacksRestoresAndRefusesAlike) {
  for (int seed = 0; seed < 120 && !HasFailure(); ++seed) {
    for (const CpuKind cpu :
         {CpuKind::kPortable, CpuKind::kAvx2, CpuKind::kAvx512}) {
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << ", CPU " << static_cast<int>(cpu));
      if (cpu <= BestCpu()) {
        ExerciseLayout(seed, cpu);
        WithCpu(cpu,
                [&]<typename Cpu>(Cpu) { ExerciseKeyBuilder<Cpu>(seed, cpu); });
      }
    }
  }
}

}  // namespace
}  // namespace cq
