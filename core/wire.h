// Numbers and texts as bytes, for another process of the same program. They are
// in this machine's byte order.

#ifndef CQCHECK_CORE_WIRE_H_
#define CQCHECK_CORE_WIRE_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cq {

template <typename T>
std::string_view BytesOf(std::span<T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

template <typename T>
std::vector<T> ItemsOf(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  std::copy_n(bytes.begin(), items.size() * sizeof(T),
              reinterpret_cast<char*>(items.data()));
  return items;
}

class WireWriter {
 public:
  WireWriter& Number(uint64_t number) {
    bytes_ += BytesOf(std::span(&number, 1));
    return *this;
  }

  WireWriter& Text(std::string_view text) {
    Number(text.size()).bytes_ += text;
    return *this;
  }

  template <typename T>
  WireWriter& Items(const std::vector<T>& items) {
    return Text(BytesOf(std::span(items)));
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Past the end, numbers are 0 and texts are empty.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t Number() {
    uint64_t number = 0;
    std::ranges::copy(Take(sizeof(number)), reinterpret_cast<char*>(&number));
    return number;
  }

  std::string_view Text() { return Take(Number()); }

  template <typename T>
  std::vector<T> Items() {
    return ItemsOf<T>(Text());
  }

  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

}  // namespace cq

#endif  // CQCHECK_CORE_WIRE_H_
