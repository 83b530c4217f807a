// Declares a state's fields, once each, with their names and ranges. That one
// list gives packing, range checks and the state shown in traces.
//
//   struct Entry {
//     bool signaled;
//     cq::Seq psn;
//     void Fields(cq::Fields& fields, uint32_t psn_mask) const {
//       fields.Add("signaled", signaled);
//       fields.Add("psn", psn, psn_mask);
//     }
//   };
//   fields.Add("sq", sq, depth, psn_mask);  // A cq::Ring<Entry>.
//
// A container takes its length, and hands the remaining arguments on to its
// elements. A struct that declares fewer fields than it has is refused, since a
// forgotten field would merge states that differ.

#ifndef CQCHECK_CORE_KIT_FIELDS_H_
#define CQCHECK_CORE_KIT_FIELDS_H_

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"
#include "core/kit/ring.h"
#include "core/kit/seq.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace internal {

// Converts to any type, for counting the members of an aggregate.
struct AnyMember {
  template <typename T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

// Adds up the sizes of the members that it initialises.
struct MemberSizer {
  size_t* bytes;

  template <typename T>
  operator T() const {  // NOLINT(google-explicit-constructor)
    *bytes += sizeof(T);
    return T{};
  }
};

template <typename T, size_t... kMembers>
size_t MemberBytes(std::index_sequence<kMembers...> /*members*/) {
  size_t bytes = 0;
  static_cast<void>(T{(static_cast<void>(kMembers), MemberSizer{&bytes})...});
  return bytes;
}

// The most initialisers that the aggregate T accepts.
template <typename T, typename... Members>
constexpr int CountMembers() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
    return CountMembers<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

}  // namespace internal

class Fields {
 public:
  explicit Fields(abi::FieldVisitor& visitor)
      : visitor_(visitor),
        layout_(visitor.WantsLayout()),
        paths_(visitor.WantsPaths()) {}

  // Lists the long rings, and visits no ring's entries.
  Fields(abi::FieldVisitor& visitor, std::vector<abi::LongRing>& long_rings)
      : Fields(visitor) {
    long_rings_ = &long_rings;
  }

  // After the field comes, for
  //   a bool                  nothing;
  //   an integer or a Seq     its largest value (the smallest is 0);
  //   an enum                 the names of its values;
  //   a Ring or a std::array  its length, then what its elements take;
  //   a struct                whatever its own Fields() takes.
  template <typename T, typename... Arguments>
  void Add(const char* name, const T& field, const Arguments&... arguments) {
    ++declared_;
    declared_bytes_ += sizeof(T);
    Enter(name);
    Visit(field, arguments...);
    Leave();
  }

  // Runs `declare`, which must add each member of the aggregate T.
  template <typename T, typename Declare>
  void AddMembersOf(Declare declare) {
    static_assert(std::is_aggregate_v<T> && std::is_trivially_copyable_v<T>,
                  "a state is made of plain structs, with no constructors, "
                  "private members or heap storage");
    const int outer = std::exchange(declared_, 0);
    const size_t outer_bytes = std::exchange(declared_bytes_, 0);
    declare();
    constexpr int kMembers = internal::CountMembers<T>();
    if (declared_ != kMembers) {
      visitor_.Miscounted(kMembers, declared_);
    }
    if constexpr (!kWide) {
      Assert(!layout_ ||
                 declared_bytes_ == internal::MemberBytes<T>(
                                        std::make_index_sequence<kMembers>()),
             "Fields() declares only part of a member; the rest would be lost");
    }
    declared_ = outer;
    declared_bytes_ = outer_bytes;
  }

 private:
  void Enter(const char* name) {
    if (paths_) {
      visitor_.EnterField(name);
    }
  }

  void Leave() {
    if (paths_) {
      visitor_.Leave();
    }
  }

  template <typename T>
  void Leaf(const T& field, ValueType type, int64_t max, Names names = {}) {
    Assert(max >= 0, "a field's largest value is negative");
    visitor_.Visit({&field, sizeof(field), type, static_cast<uint64_t>(max),
                    names, in_use_});
  }

  void Visit(const std::same_as<bool> auto& field) {
    Leaf(field, ValueType::kBool, 1);
  }

  void Visit(const std::integral auto& field, int64_t max) {
    Leaf(field, ValueType::kInteger, max);
  }

  void Visit(const std::same_as<Seq> auto& field, int64_t max) {
    Leaf(field, ValueType::kSeq, max);
  }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  void Visit(const Enum& field, Names names) {
    Leaf(field, ValueType::kEnum, std::ssize(names) - 1, names);
  }

  template <typename T, size_t kCapacity, typename... Arguments>
  void Visit(const std::array<T, kCapacity>& array, int length,
             const Arguments&... arguments) {
    Assert(length <= std::ssize(array), "an array is longer than its capacity");
    for (int i = 0; i < (layout_ ? std::ssize(array) : length); ++i) {
      Element(i, i < length, array[i], arguments...);
    }
  }

  template <typename T, int kCapacity, typename... Arguments>
  void Visit(const Ring<T, kCapacity>& ring, int length,
             const Arguments&... arguments) {
    Assert(length <= kCapacity, "a ring is longer than its capacity");
    if (long_rings_ != nullptr) {
      if constexpr (kCapacity > UINT8_MAX) {
        long_rings_->push_back(
            {&ring.size_, &ring.head_,
             reinterpret_cast<const std::byte*>(&ring.slots_), sizeof(T),
             kCapacity});
      }
      return;
    }
    Enter("size");
    Leaf(ring.size_, ValueType::kInteger, length);
    Leave();
    visitor_.VisitRing(&ring.head_, kCapacity);
    for (int i = 0; i < (layout_ ? kCapacity : ring.size()); ++i) {
      Element(i, i < length, ring.Slot(i), arguments...);
    }
  }

  template <typename T, typename... Arguments>
    requires requires(const T& object, Fields& fields,
                      const Arguments&... arguments) {
      object.Fields(fields, arguments...);
    }
  void Visit(const T& object, const Arguments&... arguments) {
    AddMembersOf<T>([&] { object.Fields(*this, arguments...); });
  }

  template <typename T, typename... Arguments>
  void Element(int index, bool in_use, const T& element,
               const Arguments&... arguments) {
    const bool outer = std::exchange(in_use_, in_use_ && in_use);
    if (paths_) {
      visitor_.EnterElement(index);
    }
    Visit(element, arguments...);
    Leave();
    in_use_ = outer;
  }

  abi::FieldVisitor& visitor_;
  bool layout_;
  bool paths_;
  std::vector<abi::LongRing>* long_rings_ = nullptr;
  bool in_use_ = true;
  int declared_ = 0;
  size_t declared_bytes_ = 0;
};

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_FIELDS_H_
