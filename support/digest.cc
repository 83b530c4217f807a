#include "support/digest.h"

#include <xxhash.h>

#include "absl/strings/str_cat.h"

namespace cq {

std::string DigestOf(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

std::string ShortDigestOf(std::string_view bytes) {
  return absl::StrCat(
      absl::Hex(XXH64(bytes.data(), bytes.size(), 0), absl::kZeroPad16));
}

}  // namespace cq
