// Storage for a ledger with no bounds, such as one that follows a log. Its size
// follows the requests that are open, not the number that have been posted.

#ifndef CQCHECK_PROPERTIES_GROWABLE_H_
#define CQCHECK_PROPERTIES_GROWABLE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>

namespace cq {

struct GrowableStorage {
  using Number = uint64_t;
  using Id = int;

  // The part of Ring that the monitor uses.
  template <typename T>
  class Queue : public std::deque<T> {
   public:
    int size() const { return static_cast<int>(std::deque<T>::size()); }
    void PushBack(const T& entry) { this->push_back(entry); }
    void PopFront() { this->pop_front(); }
    void Erase(int index) { this->erase(this->begin() + index); }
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
