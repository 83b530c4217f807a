// Symmetry, for Reduce(): states that differ only in which of several
// interchangeable items is which become one state.
//
//   cq::SortAlike("caller", callers, [&](cq::Alike& alike) {
//     alike.Owned(state.next);      // An array with an entry for each caller.
//     alike.Id(state.mutex);
//     for (uint8_t& caller : state.pending) alike.Id(caller);
//   });
//
// List everything that depends on an item's number, once. This is a claim that
// no code prefers one number to another. Every ForEach() index and every choice
// that holds such a number must have the name given here: the engine follows a
// path once more to give its steps their real numbers.
//
// The items are sorted by what is listed, which costs less than trying every
// permutation. Fairness and duties belong to single items, which sorting mixes
// up, so a search that has a duty to decide sorts nothing. Nor does any command
// but an exhaustive check.

#ifndef CQCHECK_CORE_KIT_SYMMETRY_H_
#define CQCHECK_CORE_KIT_SYMMETRY_H_

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/lock.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

// Visits the listed fields twice: first to sort the items, then to renumber
// them. Items that the list does not tell apart keep their order, which is
// sound but merges fewer states.
class Alike {
 public:
  static constexpr int kMost = 16;

  // Entry i belongs to item i. A struct with padding cannot be compared, so it
  // is only moved; tell such entries apart with OrderBy().
  template <typename T, size_t kCapacity>
  void Owned(std::array<T, kCapacity>& entries) {
    Assert(count_ <= std::ssize(entries), "an array is too short to be sorted");
    if (renumbering_) {
      const std::array<T, kCapacity> old = entries;
      for (int item = 0; item < count_; ++item) {
        entries[new_number_[item]] = old[item];
      }
    } else if constexpr (std::has_unique_object_representations_v<T>) {
      Refine([&](int a, int b) {
        return std::memcmp(&entries[a], &entries[b], sizeof(T));
      });
    }
  }

  // A field that holds an item's number now.
  template <std::integral Number>
  void Id(Number& number) {
    const auto item = static_cast<int>(number);
    Assert(item >= 0 && item < count_, "an id names none of the alike things");
    if (renumbering_) {
      number = static_cast<Number>(new_number_[item]);
    } else if (tied_[item] != 0) {
      Refine([&](int a, int b) { return int{b == item} - int{a == item}; });
    }
  }

  // A lock whose threads are these items.
  void Id(Lock& lock) {
    if (lock.holder != 0) {
      Id(--lock.holder);
      ++lock.holder;
    }
    for (uint8_t& waiter : lock.waiters) {
      Id(waiter);
    }
  }

  // Orders items by `key(i)`, which must not depend on the number itself.
  template <typename Key>
  void OrderBy(Key key) {
    if (!renumbering_) {
      Refine([&](int a, int b) {
        const auto first = key(a);
        const auto second = key(b);
        return int{second < first} - int{first < second};
      });
    }
  }

 private:
  template <typename List>
  friend void SortAlike(const char* name, int count, List list);

  explicit Alike(int count) : count_(count) {
    Assert(count <= kMost, "there are too many alike things to sort");
    for (int item = 0; item < count; ++item) {
      tied_[item] = ((1U << count) - 1) & ~(1U << item);
    }
  }

  // Orders the pairs that are still tied. `compare` is negative if `a` is
  // first.
  template <typename Compare>
  void Refine(Compare compare) {
    for (int a = 1; a < count_; ++a) {
      for (uint32_t rest = TiedBelow(a); rest != 0; rest &= rest - 1) {
        const int b = std::countr_zero(rest);
        if (const int order = compare(a, b); order != 0) {
          ++new_number_[order < 0 ? b : a];
          tied_[a] &= ~(1U << b);
          tied_[b] &= ~(1U << a);
        }
      }
    }
  }

  uint32_t TiedBelow(int item) const {
    return tied_[item] & ((1U << item) - 1);
  }

  // Returns whether any number changes.
  bool StartRenumbering() {
    bool changes = false;
    for (int item = 0; item < count_; ++item) {
      new_number_[item] += std::popcount(TiedBelow(item));
      changes |= new_number_[item] != item;
    }
    renumbering_ = true;
    return changes;
  }

  const int count_;
  bool renumbering_ = false;
  std::array<uint16_t, kMost> tied_{};
  // How many items are known to come before each.
  std::array<uint8_t, kMost> new_number_{};
};

// Call it last in Reduce(), once dead fields no longer tell items apart.
template <typename List>
void SortAlike(const char* name, int count, List list) {
  const abi::Context& context = *internal::context;
  if (kWide || kSymbolic || !context.symmetric || count < 2) {
    return;
  }
  Alike alike(count);
  list(alike);
  if (!alike.StartRenumbering()) {
    return;
  }
  list(alike);
  if (context.renamings != nullptr) {
    context.renamings->Renamed(name, std::span(alike.new_number_).first(count));
  }
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_SYMMETRY_H_
