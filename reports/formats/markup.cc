#include "reports/formats/markup.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "reports/text/page.h"

namespace cq {
namespace {

constexpr std::array<std::pair<uint32_t, uint32_t>, 8> kUnfitRanges = {{
    {0x80, 0x9f},            // Controls.
    {0x61c, 0x61c},          // The Arabic letter mark.
    {0x200b, 0x200f},        // Zero-width characters and direction marks.
    {0x2028, 0x202e},        // Line breaks and direction overrides.
    {0x2060, 0x206f},        // Invisible operators and direction isolates.
    {0xd800, 0xdfff},        // Surrogates.
    {0xfffe, 0xffff},        // Forbidden in XML.
    {0x110000, UINT32_MAX},  // Beyond Unicode.
}};

// The length of the multi-byte character that begins `text`; 0 if it is unfit.
size_t FitLength(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) {
    return 0;
  }
  uint32_t code = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) {
      return 0;
    }
    code = code << 6 | (byte & 0x3f);
  }
  const bool unfit = std::ranges::any_of(kUnfitRanges, [&](const auto& range) {
    return code >= range.first && code <= range.second;
  });
  return unfit || code < kLeast[length] ? 0 : length;
}

}  // namespace

std::string Legible(std::string_view text) {
  std::string legible;
  while (!text.empty()) {
    const size_t length = absl::ascii_isprint(text[0]) ? 1 : FitLength(text);
    if (length > 0) {
      legible += text.substr(0, length);
    } else {
      legible += Printable(text.substr(0, 1));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return legible;
}

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(Legible(text), {{"&", "&amp;"},
                                             {"<", "&lt;"},
                                             {">", "&gt;"},
                                             {"\"", "&quot;"},
                                             {"'", "&#39;"}});
}

std::string PercentEncoded(std::string_view path) {
  std::string uri;
  for (const char byte : path) {
    if (absl::ascii_isalnum(byte) ||
        std::string_view("-._~/").find(byte) != std::string_view::npos) {
      uri += byte;
    } else {
      absl::StrAppendFormat(&uri, "%%%02X", static_cast<uint8_t>(byte));
    }
  }
  return uri;
}

}  // namespace cq
