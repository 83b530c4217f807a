// Encodes keys for another rank or for a checkpoint. A model's keys only lose
// their padding. Those of kernel code go through its KeyTranslator.

#ifndef CQCHECK_CHECKER_SEARCH_PORTABLE_KEYS_H_
#define CQCHECK_CHECKER_SEARCH_PORTABLE_KEYS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/system.h"

namespace cq {

class PortableKeys {
 public:
  // `expander` must outlive it.
  explicit PortableKeys(Expander& expander)
      : words_(expander.key_words()),
        bytes_((expander.key_bits() + 7) / 8),
        translator_(expander.translator()) {}

  size_t key_bytes() const { return bytes_; }

  std::string Encode(std::span<const uint64_t> keys) const;
  // Replaces `keys`. Returns false if there is no memory for them.
  [[nodiscard]] bool Decode(std::string_view bytes,
                            std::vector<uint64_t>& keys) const;
  // With the store's own hash, each rank would use only a part of its table.
  void Hash(const uint64_t* keys, std::span<uint64_t> hashes) const;

 private:
  size_t words_;
  size_t bytes_;
  KeyTranslator* translator_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_PORTABLE_KEYS_H_
