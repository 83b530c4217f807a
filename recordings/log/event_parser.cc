#include "recordings/log/event_parser.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <string>

#include "absl/strings/str_cat.h"
#include "recordings/log/words.h"

namespace cq::recordings {
namespace {

using Value = simdjson::dom::element;

static_assert(EventParser::kPadding >= simdjson::SIMDJSON_PADDING);

enum class Key : uint8_t {
  kEv,
  kQp,
  kCq,
  kRet,
  kWrId,
  kOpcode,
  kStatus,
  kSignaled,
  kSrq,
  kVia,
  kType,
  kState,
  kSendCq,
  kRecvCq,
  kSignalsAll,
  kPeer,
  kTimeout,
  kRetries,
  kRnrRetries,
  kIdleMs,
  kDriver,
  kKernel,
  kWhat,
  kFormat,
  kQpNum,
};

constexpr auto kKeyNames = std::to_array<std::string_view>(
    {"ev",      "qp",      "cq",        "ret",       "wr_id",
     "opcode",  "status",  "signaled",  "srq",       "via",
     "type",    "state",   "send_cq",   "recv_cq",   "sq_sig_all",
     "dest_qp", "timeout", "retry_cnt", "rnr_retry", "idle_ms",
     "driver",  "kernel",  "what",      kFormatKey,  "qp_num"});

constexpr char Lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool Alike(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         std::equal(a.begin(), a.end(), b.begin(),
                    [](char x, char y) { return Lower(x) == Lower(y); });
}

// Every key of every line is looked up, so they have a perfect hash.
constexpr size_t SlotOf(std::string_view key) {
  return (Lower(key.front()) + Lower(key.back()) + key.size() * 8) % 256;
}

constexpr auto kKeyInSlot = [] {
  std::array<int8_t, 256> slots{};
  slots.fill(-1);
  for (size_t key = 0; key < kKeyNames.size(); ++key) {
    int8_t& slot = slots[SlotOf(kKeyNames[key])];
    slot = slot < 0 ? static_cast<int8_t>(key)
                    : throw std::logic_error("two keys share a slot");
  }
  return slots;
}();

std::string_view WithoutPrefix(std::string_view name) {
  for (const std::string_view prefix :
       {"IBV_WC_", "IB_WC_", "IBV_WR_", "IB_WR_", "IBV_QPS_", "IB_QPS_",
        "IBV_QPT_", "IB_QPT_", "IBV_EVENT_", "IB_EVENT_", "RDMA_CM_EVENT_"}) {
    if (Alike(name.substr(0, prefix.size()), prefix)) {
      return name.substr(prefix.size());
    }
  }
  return name;
}

// A negative number is taken as a signed print of the same 64 bits.
std::optional<uint64_t> NumberIn(std::string_view text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const bool hex = Alike(text.substr(0, 2), "0x");
  text.remove_prefix(hex ? 2 : 0);
  uint64_t number = 0;
  const char* begin = std::to_address(text.begin());
  const char* end = begin + text.size();
  const auto [stop, error] = std::from_chars(begin, end, number, hex ? 16 : 10);
  if (error != std::errc() || stop != end) {
    return std::nullopt;
  }
  return negative ? -number : number;
}

std::optional<uint64_t> NumberIn(Value value) {
  if (uint64_t number = 0; !value.get(number)) {
    return number;
  }
  if (int64_t number = 0; !value.get(number)) {
    return number;
  }
  if (std::string_view text; !value.get(text)) {
    return NumberIn(text);
  }
  // Beyond 2^53, the writer has already lost digits.
  if (double real = 0;
      !value.get(real) && std::abs(real) < 0x1p53 && std::trunc(real) == real) {
    return static_cast<int64_t>(real);
  }
  return std::nullopt;
}

// The known keys of one line. A getter throws std::invalid_argument.
class LineFields {
 public:
  void Load(simdjson::dom::object object) {
    present_ = repeated_ = 0;
    for (const auto [name, value] : object) {
      const int key = name.empty() ? -1 : kKeyInSlot[SlotOf(name)];
      if (key >= 0 && Alike(name, kKeyNames[key]) && !value.is_null()) {
        repeated_ |= present_ & (1U << key);
        present_ |= 1U << key;
        values_[key] = value;
      }
    }
  }

  bool Has(Key key) const {
    return (present_ >> static_cast<int>(key) & 1) != 0;
  }

  uint64_t Number(Key key) const {
    const std::optional<uint64_t> number = NumberIn(Get(key));
    if (!number) {
      Refuse(key, "a whole number of at most 64 bits");
    }
    return *number;
  }

  std::optional<uint64_t> NumberIfAny(Key key) const {
    return Has(key) ? std::optional(Number(key)) : std::nullopt;
  }

  bool Flag(Key key) const {
    bool flag = false;
    if (!Has(key) || !Get(key).get(flag)) {
      return flag;
    }
    if (Alike(TextIfAny(key), "true") || Alike(TextIfAny(key), "false")) {
      return Alike(TextIfAny(key), "true");
    }
    const std::optional<uint64_t> number = NumberIn(Get(key));
    if (!number) {
      Refuse(key, "true or false");
    }
    return *number != 0;
  }

  std::string_view TextIfAny(Key key) const {
    std::string_view text;
    return Has(key) && !Get(key).get(text) ? text : "";
  }

  // By its name or its number; null if `words` lacks it.
  template <typename Meaning, size_t kCount>
  const NamedCode<Meaning>* Find(
      Key key, const std::array<NamedCode<Meaning>, kCount>& words) const {
    const std::string_view name = TextIfAny(key);
    for (const bool strip : {false, true}) {
      const std::string_view bare = strip ? WithoutPrefix(name) : name;
      for (const NamedCode<Meaning>& word : words) {
        if (Alike(bare, word.name)) {
          return &word;
        }
      }
    }
    const std::optional<uint64_t> code = NumberIn(Get(key));
    if (!code && !Get(key).is_string()) {
      Refuse(key, "a name");
    }
    return code ? WordFor(words, static_cast<int64_t>(*code)) : nullptr;
  }

  [[noreturn]] void Refuse(Key key, const char* expected) const {
    Fail(key, absl::StrCat("is ", simdjson::minify(Get(key)).substr(0, 60),
                           ", which is not ", expected));
  }

  Value Get(Key key) const {
    if (!Has(key)) {
      Fail(key, "is missing");
    }
    if ((repeated_ >> static_cast<int>(key) & 1) != 0) {
      Fail(key, "is given twice");
    }
    return values_[static_cast<int>(key)];
  }

 private:
  [[noreturn]] static void Fail(Key key, const std::string& complaint) {
    throw std::invalid_argument(absl::StrCat(
        "\"", std::string(kKeyNames[static_cast<int>(key)]), "\" ", complaint));
  }

  std::array<Value, kKeyNames.size()> values_;
  uint32_t present_ = 0;
  uint32_t repeated_ = 0;
};

// Sets the event's word and `meaning`, unless the word is unknown.
template <typename Meaning>
bool Take(const NamedCode<Meaning>* word, Event& event, Meaning& meaning) {
  if (word != nullptr) {
    event.word = word->name.data();
    meaning = word->meaning;
  }
  return word != nullptr;
}

void ReadCompletion(const LineFields& fields, Event& event) {
  event.cq = fields.Number(Key::kCq);
  event.wr_id = fields.Number(Key::kWrId);
  if (!Take(fields.Find(Key::kStatus, kStatuses), event, event.status)) {
    // A newer status has a number; an unknown name may be a misspelt success.
    if (!NumberIn(fields.Get(Key::kStatus))) {
      fields.Refuse(Key::kStatus, "a completion status");
    }
    event.word = "error";
    event.status = WcStatus::kError;
  }
  if (event.status == WcStatus::kSuccess && fields.Has(Key::kOpcode)) {
    if (const auto* opcode = fields.Find(Key::kOpcode, kCompletionOpcodes)) {
      event.side = opcode->meaning;
    }
  }
}

void ReadCreation(const LineFields& fields, Event& event) {
  if (!Take(fields.Find(Key::kType, kTransports), event, event.transport)) {
    fields.Refuse(Key::kType, "a type of QP");
  }
  event.send_cq = fields.Number(Key::kSendCq);
  event.recv_cq = fields.Number(Key::kRecvCq);
  event.srq = fields.NumberIfAny(Key::kSrq);
  event.signals_all = fields.Flag(Key::kSignalsAll);
  event.qp_num = fields.NumberIfAny(Key::kQpNum);
}

void ReadState(const LineFields& fields, Event& event) {
  if (fields.Has(Key::kState) || !event.failed) {
    if (!Take(fields.Find(Key::kState, kStates), event, event.state)) {
      fields.Refuse(Key::kState, "a QP's state");
    }
  }
  event.via_cm = Alike(fields.TextIfAny(Key::kVia), "rdma_cm");
  event.peer = fields.NumberIfAny(Key::kPeer);
  event.timeout = fields.NumberIfAny(Key::kTimeout);
  event.retries = fields.NumberIfAny(Key::kRetries);
  event.rnr_retries = fields.NumberIfAny(Key::kRnrRetries);
}

void ReadAsyncEvent(const LineFields& fields, Event& event) {
  const NamedCode<AsyncEffect>* word = fields.Find(Key::kType, kAsyncEvents);
  // The CM numbers its events differently.
  if (event.kind == Kind::kAsync || !NumberIn(fields.Get(Key::kType))) {
    Take(word, event, event.effect);
  }
  event.has_qp = fields.Has(Key::kQp);
  event.qp = fields.NumberIfAny(Key::kQp).value_or(0);
  event.srq = fields.NumberIfAny(Key::kSrq);
  if (event.effect == AsyncEffect::kCqOverrun) {
    event.cq = fields.Number(Key::kCq);
  }
}

void ReadMeta(const LineFields& fields, Event& event) {
  event.versioned = fields.Has(Key::kFormat);
  if (event.versioned && fields.Number(Key::kFormat) != kFormatVersion) {
    throw std::invalid_argument(
        absl::StrCat("the log has format version ", fields.Number(Key::kFormat),
                     ", but this cqcheck reads only ", kFormatVersion,
                     "; use the cqcheck that wrote it"));
  }
  event.driver = fields.TextIfAny(Key::kDriver);
  event.kernel = fields.TextIfAny(Key::kKernel);
}

void ReadEvent(const LineFields& fields, Event& event) {
  if (!fields.Get(Key::kEv).is_string()) {
    fields.Refuse(Key::kEv, "the name of an event");
  }
  const std::string_view name = fields.TextIfAny(Key::kEv);
  event.kind = static_cast<Kind>(
      std::ranges::find_if(kKindNames,
                           [&](auto known) { return Alike(name, known); }) -
      kKindNames.begin());
  if (event.kind <= Kind::kStopping) {
    event.has_qp = event.kind != Kind::kPostSrqRecv;
    event.qp = event.has_qp ? fields.Number(Key::kQp) : 0;
    event.failed = fields.NumberIfAny(Key::kRet).value_or(0) != 0;
  }
  switch (event.kind) {
    case Kind::kCompletion:
      return ReadCompletion(fields, event);
    case Kind::kPostSend:
      event.signaled = fields.Flag(Key::kSignaled);
      if (fields.Has(Key::kOpcode)) {
        Take(fields.Find(Key::kOpcode, kSendOpcodes), event, event.receive_use);
      }
      [[fallthrough]];
    case Kind::kPostRecv:
      event.wr_id = fields.Number(Key::kWrId);
      return;
    case Kind::kPostSrqRecv:
      event.srq = fields.Number(Key::kSrq);
      event.wr_id = fields.Number(Key::kWrId);
      return;
    case Kind::kCreateQp:
      return ReadCreation(fields, event);
    case Kind::kModifyQp:
    case Kind::kQueryQp:
      return ReadState(fields, event);
    case Kind::kAsync:
    case Kind::kCmEvent:
      return ReadAsyncEvent(fields, event);
    case Kind::kIdle:
      event.cq = fields.Number(Key::kCq);
      event.idle_ms = fields.Number(Key::kIdleMs);
      return;
    case Kind::kEmpty:
      event.cq = fields.Number(Key::kCq);
      return;
    case Kind::kUnrecorded:
      event.has_qp = fields.Has(Key::kQp);
      event.qp = fields.NumberIfAny(Key::kQp).value_or(0);
      event.cq = fields.NumberIfAny(Key::kCq);
      event.what = fields.TextIfAny(Key::kWhat);
      return;
    case Kind::kMeta:
      return ReadMeta(fields, event);
    default:
      return;
  }
}

struct Nesting {
  int deepest = 0;
  bool closed = false;  // Of the outermost bracket.
};

Nesting NestingOf(std::string_view line) {
  Nesting nesting;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    if (quoted) {
      i += letter == '\\' ? 1 : 0;
      quoted = letter != '"';
    } else if (letter == '"') {
      quoted = true;
    } else if (letter == '{' || letter == '[') {
      nesting.deepest = std::max(nesting.deepest, ++depth);
    } else if (letter == '}' || letter == ']') {
      nesting.closed |= --depth == 0;
    }
  }
  return nesting;
}

// The library does not count an empty list as a level, and does not tell a line
// that stops early from one that is wrong.
absl::Status CheckShape(std::string_view line, simdjson::error_code error) {
  const Nesting nesting = NestingOf(line);
  if (nesting.deepest > kDeepestNesting) {
    return absl::InvalidArgumentError(
        absl::StrCat("it is nested over ", kDeepestNesting, " deep"));
  }
  if (!line.starts_with('{')) {
    return absl::InvalidArgumentError("it is not a JSON object");
  }
  if (!nesting.closed) {
    return absl::OutOfRangeError("it stops before its closing brace");
  }
  return error == simdjson::SUCCESS
             ? absl::OkStatus()
             : absl::InvalidArgumentError(absl::StrCat(
                   "it is not valid JSON: ", simdjson::error_message(error)));
}

}  // namespace

struct EventParser::Json {
  simdjson::dom::parser parser;
  LineFields fields;
};

EventParser::EventParser() : json_(std::make_unique<Json>()) {}
EventParser::~EventParser() = default;

absl::Status EventParser::Parse(std::string_view line, Event& event) {
  simdjson::dom::object object;
  const simdjson::error_code error =
      json_->parser.parse(line.data(), line.size(), /*realloc_if_needed=*/false)
          .get(object);
  const bool flat = line.find('{', 1) == std::string_view::npos &&
                    line.find('[') == std::string_view::npos;
  if (error != simdjson::SUCCESS || !flat) {
    if (absl::Status status = CheckShape(line, error); !status.ok()) {
      return status;
    }
  }
  json_->fields.Load(object);
  event = {};
  try {
    ReadEvent(json_->fields, event);
  } catch (const std::invalid_argument& fault) {
    return absl::InvalidArgumentError(fault.what());
  }
  return absl::OkStatus();
}

}  // namespace cq::recordings
