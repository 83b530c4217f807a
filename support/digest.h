// Names for contents, as hexadecimal text. Campaigns and caches store them, so
// the algorithms cannot change.

#ifndef CQCHECK_SUPPORT_DIGEST_H_
#define CQCHECK_SUPPORT_DIGEST_H_

#include <string>
#include <string_view>

namespace cq {

// 32 digits, for when equal digests must mean equal contents.
std::string DigestOf(std::string_view bytes);

// 16 digits, for checksums and file names.
std::string ShortDigestOf(std::string_view bytes);

}  // namespace cq

#endif  // CQCHECK_SUPPORT_DIGEST_H_
