// Storage for a ledger with no bounds, such as one that follows a log. Its size
// follows the requests that are open, not the number that have been posted.

#ifndef CQCHECK_PROPERTIES_GROWABLE_H_
#define CQCHECK_PROPERTIES_GROWABLE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <vector>

namespace cq {

struct GrowableStorage {
  using Number = uint64_t;
  using Id = int;

  // The part of Ring that the monitor uses. It is one block, so that a ledger
  // is cheap to copy.
  template <typename T>
  class Queue {
   public:
    int size() const { return static_cast<int>(entries_.size() - head_); }
    bool empty() const { return size() == 0; }
    T* begin() { return entries_.data() + head_; }
    T* end() { return entries_.data() + entries_.size(); }
    const T* begin() const { return entries_.data() + head_; }
    const T* end() const { return entries_.data() + entries_.size(); }
    T& operator[](int index) { return entries_[head_ + index]; }
    const T& operator[](int index) const { return entries_[head_ + index]; }
    T& front() { return entries_[head_]; }

    void PushBack(const T& entry) { entries_.push_back(entry); }
    void PopFront() {
      if (2 * ++head_ >= entries_.size()) {
        entries_.erase(entries_.begin(), entries_.begin() + head_);
        head_ = 0;
      }
    }
    void Erase(int index) { entries_.erase(entries_.begin() + head_ + index); }

    bool operator==(const Queue& other) const {
      return std::equal(begin(), end(), other.begin(), other.end());
    }

   private:
    std::vector<T> entries_;
    size_t head_ = 0;
  };

  static constexpr int kMaxStragglers = std::numeric_limits<int>::max();
  using Stragglers = Queue<Number>;

  // Has an entry for any index. References stay valid as it grows.
  template <typename T>
  class Table {
   public:
    T& operator[](size_t index) {
      if (index >= entries_.size()) {
        entries_.resize(index + 1);
      }
      return entries_[index];
    }

   private:
    std::deque<T> entries_;
  };
};

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_GROWABLE_H_
