// The runs worth keeping: for each feature, about the shortest that reaches it.
// A run that no longer holds any feature is dropped at once, so the corpus is
// always merged, and cannot outgrow the number of features.

#ifndef CQCHECK_FUZZ_STORE_CORPUS_H_
#define CQCHECK_FUZZ_STORE_CORPUS_H_

#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cq {

class Corpus {
 public:
  struct Entry {
    std::string moves;  // Encoded.
    int steps = 0;
    int features_held = 0;
    std::string file;  // Its name, once it has been saved.
  };

  explicit Corpus(size_t features);
  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;

  // Keeps the run if it reaches a new feature, or an old one much sooner.
  bool Offer(std::string_view moves, int steps,
             std::span<const uint32_t> features, const std::string& file = "");

  std::list<Entry>& entries() { return entries_; }
  const std::list<Entry>& entries() const { return entries_; }

  // How many features, from `first` on, have been reached.
  uint64_t Coverage(uint32_t first = 0) const;

  // The files that are no longer needed, once all entries have been saved.
  std::vector<std::string>& dropped_files() { return dropped_files_; }

 private:
  std::list<Entry> entries_;
  std::vector<std::list<Entry>::iterator> holders_;
  // A run takes a feature with fewer steps than this.
  std::vector<int> to_beat_;
  std::vector<std::string> dropped_files_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_STORE_CORPUS_H_
