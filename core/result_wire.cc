#include "core/result_wire.h"

#include <tuple>
#include <type_traits>
#include <utility>

#include "core/wire.h"

namespace cq {
namespace {

// A structured binding must name every member, so one that is added to a struct
// and not here does not compile.
#define CQ_MEMBERS(Type, ...)     \
  auto MembersOf(Type& value) {   \
    auto& [__VA_ARGS__] = value;  \
    return std::tie(__VA_ARGS__); \
  }

CQ_MEMBERS(NamedValue, a, b)
CQ_MEMBERS(SourceLocation, a, b)
CQ_MEMBERS(ParameterInfo, a, b, c, d, e, f, g, h, i, j, k, l)
CQ_MEMBERS(VariantInfo, a, b, c)
CQ_MEMBERS(AssumptionInfo, a, b, c, d, e)
CQ_MEMBERS(PropertyInfo, a, b, c, d, e, f, g)
CQ_MEMBERS(DutyInfo, a, b)
CQ_MEMBERS(ActionInfo::Index, a, b, c)
CQ_MEMBERS(ActionInfo, a, b, c, d, e, f, g)
CQ_MEMBERS(Description, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
CQ_MEMBERS(Settings, a, b, c, d)
CQ_MEMBERS(Configuration, a, b)
CQ_MEMBERS(Step, a, b, c)
CQ_MEMBERS(Cause, a, b, c, d, e)
CQ_MEMBERS(Trace, a, b, c, d, e, f, g)
CQ_MEMBERS(NarratedStep, a, b, c, d, e, f)
CQ_MEMBERS(NarratedTrace, a, b, c)
CQ_MEMBERS(Finding, a, b, c, d, e, f, g, h, i, j)
CQ_MEMBERS(PropertyResult, a, b, c, d, e, f, g)
CQ_MEMBERS(Stats, a, b, c, d, e, f, g, h, i)
CQ_MEMBERS(Proof::Choice, a, b, c, d)
CQ_MEMBERS(Proof, a, b)
CQ_MEMBERS(SearchSummary, a, b, c, d)
CQ_MEMBERS(Race, a, b, c)
CQ_MEMBERS(CodeFacts, a, b, c, d, e)
CQ_MEMBERS(Result, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)

#undef CQ_MEMBERS

template <typename First, typename Second>
auto MembersOf(std::pair<First, Second>& pair) {
  return std::tie(pair.first, pair.second);
}

template <typename T>
concept IsOptional = requires(T value) { value.has_value(); };

// What a container holds, with no const key.
template <typename T>
struct ItemOf {
  using Type = typename T::value_type;
};
template <typename Key, typename Value>
struct ItemOf<std::map<Key, Value>> {
  using Type = std::pair<Key, Value>;
};

template <typename T>
void Put(WireWriter& out, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    out.Text(BytesOf(std::span(&value, 1)));
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.Text(value);
  } else if constexpr (IsOptional<T>) {
    out.Number(value ? 1 : 0);
    if (value) {
      Put(out, *value);
    }
  } else if constexpr (std::ranges::range<T>) {
    out.Number(value.size());
    for (const auto& item : value) {
      Put(out, item);
    }
  } else {
    std::apply([&](const auto&... members) { (Put(out, members), ...); },
               MembersOf(const_cast<T&>(value)));
  }
}

template <typename T>
void Get(WireReader& in, T& value) {
  if constexpr (std::is_scalar_v<T>) {
    in.Text().copy(reinterpret_cast<char*>(&value), sizeof(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.Text();
  } else if constexpr (IsOptional<T>) {
    if (in.Number() != 0) {
      Get(in, value.emplace());
    }
  } else if constexpr (std::ranges::range<T>) {
    for (uint64_t left = in.Number(); left > 0; --left) {
      typename ItemOf<T>::Type item{};
      Get(in, item);
      value.insert(value.end(), std::move(item));
    }
  } else {
    std::apply([&](auto&... members) { (Get(in, members), ...); },
               MembersOf(value));
  }
}

template <typename T>
std::string Encoded(const T& value) {
  WireWriter out;
  Put(out, value);
  return out.bytes();
}

template <typename T>
T Decoded(std::string_view bytes) {
  WireReader in(bytes);
  T value;
  Get(in, value);
  return value;
}

}  // namespace

std::string Encode(const Result& result) { return Encoded(result); }
Result DecodeResult(std::string_view bytes) { return Decoded<Result>(bytes); }

std::string Encode(const Finding& finding) { return Encoded(finding); }
Finding DecodeFinding(std::string_view bytes) {
  return Decoded<Finding>(bytes);
}

}  // namespace cq
