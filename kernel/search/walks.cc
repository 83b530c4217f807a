#include "kernel/search/walks.h"

#include <algorithm>
#include <random>
#include <utility>

#include "kernel/search/successors.h"

namespace cq::kernel {
namespace {

constexpr int kLongestWalk = 400;
constexpr uint64_t kLeastPatience = 1000;
constexpr uint64_t kMostPatience = 200'000;

class LearningWalker {
 public:
  LearningWalker(const KernelProgram& program, Races& races)
      : races_(races), successors_(program, races, /*is_walk=*/true) {}

  // Walks from `starts` until so many steps in a row have taught nothing.
  void Run(const std::vector<std::string>& starts, uint64_t patience) {
    std::vector<Key> keys;
    // A fault in the harness is for the search to report, with its steps.
    absl::Status status = successors_.Use(/*learns=*/true, [&] {
      for (const std::string& start : starts) {
        keys.push_back(successors_.KeyOf(start));
      }
    });
    for (size_t walk = 0;
         status.ok() && races_.trusts_hooks() && quiet_ < patience; ++walk) {
      status = successors_.Use(/*learns=*/true,
                               [&] { Walk(keys[walk % keys.size()]); });
    }
    races_.Adopt();
  }

 private:
  void Walk(Key state) {
    // Some walks switch threads at every step, and others seldom.
    const uint32_t period = 1U << random_() % 4;
    uint32_t pick = 0;
    for (int step = 0; step < kLongestWalk; ++step, ++quiet_) {
      next_.keys.clear();
      successors_.Expand(state.data(), next_);
      if (races_.lesson_count() != 0) {
        successors_.Adopt();
        quiet_ = 0;
        continue;
      }
      const size_t count = next_.keys.size() / state.size();
      if (count == 0) {
        ++quiet_;
        break;
      }
      pick = step == 0 || random_() % period == 0 ? random_() : pick;
      std::copy_n(&next_.keys[pick % count * state.size()], state.size(),
                  state.begin());
    }
    next_ = {};
  }

  Races& races_;
  Successors successors_;
  Expansion next_;
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): counts must be repeatable.
  std::mt19937 random_{static_cast<uint32_t>(races_.searched_states)};
  uint64_t quiet_ = 0;
};

}  // namespace

void LearnByWalking(const KernelProgram& program, Races& races) {
  const uint64_t searched = races.searched_states;
  races.Adopt();
  if (program.switch_at == CQ_AT_RACES && races.reductions.walks) {
    std::vector<std::string> starts = std::move(races.lessons);
    starts.insert(starts.end(), starts.size() + 1, program.initial_state);
    const uint64_t patience =
        std::clamp(searched / 30, kLeastPatience, kMostPatience);
    races.points.of_new_points = ConflictLevel::kLocal;
    for (int threads = 0; threads != program.threads_in_use;) {
      threads = program.threads_in_use;
      LearningWalker(program, races).Run(starts, patience);
    }
    if (searched == 0 && races.unread.DropUnread()) {
      races.ForgetConflicts();
      LearningWalker(program, races).Run(starts, patience);
    }
    // Assuming that code the walks missed is shared costs less than a restart.
    races.points.of_new_points = ConflictLevel::kShared;
  }
  races.lessons.clear();
  races.searched_states = 0;
}

}  // namespace cq::kernel
