#include "fuzz/runs/libfuzzer.h"

#include <cstdlib>

#if defined(CQCHECK_LIBFUZZER)

#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "checker/stepping/random.h"
#include "fuzz/runs/features.h"
#include "fuzz/runs/mutator.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv,
                                   int (*callback)(const uint8_t*, size_t));
extern "C" void __sanitizer_cov_8bit_counters_init(uint8_t* begin,
                                                   uint8_t* end);

namespace cq {
namespace {

// Room for a step with two choices.
constexpr size_t kStepBytes = 12;

// libFuzzer finds these by their section, which must hold nothing else.
[[gnu::used, gnu::retain, gnu::section("__libfuzzer_extra_counters"),
  gnu::aligned(64),
  clang::no_sanitize("address")]] uint8_t state_counters[kStateFeatures];

LibFuzzerJob* current_job = nullptr;

Moves Decode(const uint8_t* data, size_t size) {
  return DecodeMoves({reinterpret_cast<const char*>(data), size});
}

size_t Store(const std::string& bytes, uint8_t* data, size_t max_size) {
  const size_t size = std::min(bytes.size(), max_size);
  std::copy_n(bytes.begin(), size, data);
  // libFuzzer takes a size of 0 for a failure. One byte is also the empty run.
  return std::max<size_t>(size, 1);
}

int RunInput(const uint8_t* data, size_t size) {
  for (const uint32_t feature :
       current_job->run({reinterpret_cast<const char*>(data), size})) {
    if (feature < kStateFeatures) {
      state_counters[feature] = 1;
    }
  }
  return 0;
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t max_size, unsigned seed) {
  // The corpus is handed over as if it were mutations, so it needs no folder.
  if (std::vector<std::string>& corpus = current_job->corpus; !corpus.empty()) {
    size = Store(corpus.back(), data, max_size);
    corpus.pop_back();
    return size;
  }
  Random random(seed);
  Moves moves = Decode(data, size);
  Mutate(moves, current_job->actions, random);
  return Store(EncodeMoves(moves, max_size), data, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first,
                                            size_t first_size,
                                            const uint8_t* second,
                                            size_t second_size, uint8_t* out,
                                            size_t max_size, unsigned seed) {
  Random random(seed);
  Moves moves = Decode(first, first_size);
  CrossOver(moves, Decode(second, second_size), random);
  return Store(EncodeMoves(moves, max_size), out, max_size);
}

bool HasLibFuzzer() { return true; }

void RunLibFuzzer(LibFuzzerJob job) {
  current_job = &job;
  __sanitizer_cov_8bit_counters_init(job.edges.data(),
                                     job.edges.data() + job.edges.size());
  std::vector<std::string> flags = {
      "cqcheck", absl::StrCat("-seed=", 1 + job.seed % INT32_MAX),
      absl::StrCat("-max_len=", job.max_steps * kStepBytes), "-len_control=0",
      "-verbosity=0", "-print_funcs=0",
      // With this many features, its schedule costs more than the runs do.
      "-entropic=0",
      // The guard and the supervisor enforce these limits.
      "-timeout=0", "-rss_limit_mb=0", "-detect_leaks=0",
      "-purge_allocator_interval=-1",
      // The supervisor already has the inputs that libFuzzer would save.
      "-exact_artifact_path=/dev/null"};
  for (const char* signal : {"segv", "bus", "abrt", "ill", "fpe", "int", "term",
                             "xfsz", "usr1", "usr2"}) {
    flags.push_back(absl::StrCat("-handle_", signal, "=0"));
  }
  std::vector<char*> words;
  words.reserve(flags.size() + 1);
  for (std::string& flag : flags) {
    words.push_back(flag.data());
  }
  int argc = static_cast<int>(words.size());
  words.push_back(nullptr);
  char** argv = words.data();
  LLVMFuzzerRunDriver(&argc, &argv, RunInput);
  std::abort();
}

}  // namespace cq

#else

namespace cq {

bool HasLibFuzzer() { return false; }

void RunLibFuzzer(LibFuzzerJob /*job*/) { std::abort(); }

}  // namespace cq

#endif
