#include "kernel/image.h"

#include <ranges>
#include <type_traits>

#include "loader/cache.h"
#include "support/digest.h"

namespace cq::kernel {
namespace {

// Serialises values so that different ones give different bytes. A struct is
// taken apart by position, so a new member cannot be forgotten.
class ImageSerializer {
 public:
  template <typename... Values>
  void All(const Values&... values) {
    (Add(values), ...);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  template <typename Number>
    requires std::is_integral_v<Number>
  void Add(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }
  void Add(const std::string& text) {
    Add(text.size());
    bytes_ += text;
  }
  void Add(const std::ranges::range auto& values) {
    Add(values.size());
    for (const auto& value : values) {
      Add(value);
    }
  }
  template <typename Key, typename Value>
  void Add(const std::pair<Key, Value>& entry) {
    All(entry.first, entry.second);
  }
  void Add(const Place& place) {
    const auto& [function, file, line, shown, field, warning] = place;
    All(function, file, line, shown, field, warning);
  }
  void Add(const MarkedFunction& function) {
    const auto& [name, file, mark] = function;
    All(name, file, mark);
  }
  void Add(const MarkedLine& marked) {
    const auto& [file, line, needs] = marked;
    All(file, line, needs);
  }

  std::string bytes_;
};

}  // namespace

std::string DigestOfImage(const Image& image) {
  const auto& [code, data, frame_sizes, symbols, enter, reordering_count,
               unmodelled, unmodelled_in_use, sources, mark_count, functions,
               changed_lines, places, dependencies] = image;
  ImageSerializer serializer;
  serializer.All(code, data, frame_sizes, symbols, enter, reordering_count,
                 unmodelled, unmodelled_in_use, sources, mark_count, functions,
                 changed_lines.has_value(),
                 changed_lines.value_or(std::vector<MarkedLine>()), places,
                 dependencies.Bytes());
  return DigestOf(serializer.bytes());
}

}  // namespace cq::kernel
