// The scheduling points of a program, and how far a search may run through each
// without letting other threads in. A point is an instruction, with the line of
// the driver that led there.
//
// What a search learns takes effect only in the next, so that each gives the
// same successors whenever it is asked.

#ifndef CQCHECK_KERNEL_SEARCH_POINTS_H_
#define CQCHECK_KERNEL_SEARCH_POINTS_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/run/callers.h"
#include "kernel/run/learning_gate.h"
#include "kernel/run/program.h"

namespace cq::kernel {

// What the code from a point to the next has been seen to do.
enum class ConflictLevel : uint8_t {
  kLocal,   // Nothing that conflicts with what another thread ever does.
  kShared,  // It may conflict, but not with a step enabled in the same state.
  kRacing,  // Other threads have to be let in after it.
  kFirst,   // And before it too, as when it makes a choice.
};

class Points {
 public:
  struct Point {
    ConflictLevel level = ConflictLevel::kLocal;
    ConflictLevel learnt = ConflictLevel::kLocal;
    bool has_run_as_local = false;  // In this search.
    const Place* place = nullptr;
    std::string field;
  };

  Points(const KernelProgram& program, LearningGate& gate,
         bool merges_primitives)
      : program_(program), gate_(gate), merges_primitives_(merges_primitives) {}

  // The number of the point at which the thread stands.
  // The step that commits a delayed store has its own.
  uint32_t Of(int thread, bool commits);
  Point& operator[](uint32_t number) { return points_[number]; }

  void Raise(uint32_t number, ConflictLevel level);
  // How many of this search's assumptions have turned out to be false.
  int lesson_count() const { return lesson_count_; }
  void Adopt();
  void Forget();

  // The lowest level that a new point starts with.
  ConflictLevel of_new_points = ConflictLevel::kLocal;

 private:
  uint32_t Add(const Frame& frame, Site site, bool commits);

  const KernelProgram& program_;
  LearningGate& gate_;
  const bool merges_primitives_;
  absl::flat_hash_map<uint64_t, uint32_t> by_callers_;
  absl::flat_hash_map<std::pair<uint64_t, const Place*>, uint32_t> by_place_;
  std::vector<Point> points_;
  int lesson_count_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_POINTS_H_
