// Storage that counts against --max-memory. Everything that grows with the
// number of states lives in these arrays, so the limit is met by refusing to
// grow, never by being killed.

#ifndef CQCHECK_CHECKER_SEARCH_MEMORY_H_
#define CQCHECK_CHECKER_SEARCH_MEMORY_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace cq {

// For one thread at a time.
class MemoryBudget {
 public:
  explicit MemoryBudget(uint64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  [[nodiscard]] bool Take(uint64_t bytes) {
    if (bytes > available_bytes()) {
      return false;
    }
    used_bytes_ += bytes;
    return true;
  }

  void GiveBack(uint64_t bytes) { used_bytes_ -= bytes; }

  uint64_t limit_bytes() const { return limit_bytes_; }
  uint64_t used_bytes() const { return used_bytes_; }
  uint64_t available_bytes() const { return limit_bytes_ - used_bytes_; }

 private:
  uint64_t limit_bytes_;
  uint64_t used_bytes_ = 0;
};

// Zeroed pages that are mapped as they are needed.
class Pages {
 public:
  explicit Pages(MemoryBudget& budget) : budget_(budget) {}
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  // Makes at least `bytes` usable. It may move them, but copies nothing.
  [[nodiscard]] bool Reserve(size_t bytes) {
    return bytes <= bytes_ || Grow(bytes);
  }

  std::byte* data() const { return data_; }
  size_t bytes() const { return bytes_; }

 private:
  bool Grow(size_t bytes);

  MemoryBudget& budget_;
  std::byte* data_ = nullptr;
  size_t bytes_ = 0;
  size_t mapped_bytes_ = 0;
};

template <typename T>
class BudgetedVector {
 public:
  static_assert(std::is_trivially_copyable_v<T>);

  explicit BudgetedVector(MemoryBudget& budget) : pages_(budget) {}

  // Makes room for `count` more elements, for PushReserved().
  [[nodiscard]] bool ReserveMore(size_t count) {
    return pages_.Reserve((size_ + count) * sizeof(T));
  }

  void PushReserved(const T& element) { data()[size_++] = element; }

  // Returns the new elements, which have no particular values.
  std::span<T> ExtendReserved(size_t count) {
    size_ += count;
    return span().last(count);
  }

  [[nodiscard]] bool Push(const T& element) {
    if (!ReserveMore(1)) {
      return false;
    }
    PushReserved(element);
    return true;
  }

  // Replaces the contents with `count` zeroed elements. It keeps the pages that
  // it has, since clearing one costs less than getting another.
  [[nodiscard]] bool AssignZeroes(size_t count) {
    const size_t used_bytes = pages_.bytes();
    if (!pages_.Reserve(count * sizeof(T))) {
      return false;
    }
    std::fill_n(pages_.data(), used_bytes, std::byte{0});
    size_ = count;
    return true;
  }

  void Truncate(size_t size) { size_ = size; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() const { return reinterpret_cast<T*>(pages_.data()); }
  T& operator[](size_t index) const { return data()[index]; }
  T& back() const { return data()[size_ - 1]; }
  std::span<T> span() const { return {data(), size_}; }

 private:
  Pages pages_;
  size_t size_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_MEMORY_H_
