#include "cli/arguments.h"

#include <cmath>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace cq {
namespace {

constexpr int kMaxThreads = 1024;

absl::Status Expected(const std::string& what) {
  return absl::InvalidArgumentError("expected " + what);
}

}  // namespace

absl::StatusOr<std::string> ParseText(const std::string& text) {
  if (text.empty()) {
    return Expected("a name or a path");
  }
  return text;
}

absl::StatusOr<int> ParseThreads(const std::string& text) {
  int count = 0;
  if (!absl::SimpleAtoi(text, &count) || count < 1 || count > kMaxThreads) {
    return Expected(absl::StrCat("a number from 1 to ", kMaxThreads));
  }
  return count;
}

absl::StatusOr<uint64_t> ParseUnsigned(const std::string& text) {
  uint64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) {
    return Expected("a whole number, 0 or more");
  }
  return number;
}

absl::StatusOr<uint64_t> ParseSize(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(text);
  absl::string_view number = lower;
  if (!absl::ConsumeSuffix(&number, "ib")) {
    absl::ConsumeSuffix(&number, "b");
  }
  int shift = 0;
  const size_t unit =
      std::string_view("kmgt").find(number.empty() ? ' ' : number.back());
  if (unit != std::string_view::npos) {
    shift = 10 * static_cast<int>(unit + 1);
    number.remove_suffix(1);
  }
  double value = 0;
  const bool parsed = absl::SimpleAtod(number, &value);
  value = std::ldexp(value, shift);
  if (parsed && value >= 1 && value < std::ldexp(1, 62)) {
    return static_cast<uint64_t>(value);
  }
  return Expected("a size such as 512M or 2G");
}

absl::StatusOr<absl::Duration> ParseTime(const std::string& text) {
  absl::Duration time;
  double seconds = 0;
  const bool bare = absl::SimpleAtod(text, &seconds);
  if (absl::ParseDuration(bare ? text + "s" : text, &time) &&
      time > absl::ZeroDuration()) {
    return time;
  }
  return Expected("a time such as 30s, 10m or 1h30m");
}

absl::StatusOr<NamedValue> ParseSetting(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    return Expected("NAME=VALUE");
  }
  return NamedValue{text.substr(0, equals), text.substr(equals + 1)};
}

void Arguments::Flag(const char* names, const char* help, bool& target) {
  list_.push_back({names, "", help, /*repeatable=*/true,
                   [&target](const std::string& /*text*/) {
                     target = true;
                     return absl::OkStatus();
                   }});
}

}  // namespace cq
