// For tests: a model whose behaviour is a table, so that a test can state a
// graph directly, and work out the right answer from the same table.

#ifndef CQCHECK_CHECKER_TESTING_GRAPH_MODEL_H_
#define CQCHECK_CHECKER_TESTING_GRAPH_MODEL_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "checker/check.h"
#include "core/result.h"
#include "core/system.h"

namespace cq::testing {

enum Action : uint8_t { kFairA, kFairB, kFairC, kFreeX, kFreeY };
inline constexpr std::array kActionNames = {"a", "b", "c", "x", "y"};
constexpr bool IsFair(int action) { return action < kFreeX; }

// What can be wrong with a step or a node, as bits. The clauses have these
// names too; the last two are duties of the property "live".
enum Flaw : uint8_t {
  kFirst = 1,   // Of "safe".
  kSecond = 2,  // Of "safe".
  kFatal = 4,   // Of "sound".
  kNoisy = 8,   // Of "quiet": a violation on a step, its duty in a node.
  kOwed = 16,
  kBlocked = 32,
};

struct Graph {
  struct Edge {
    int to = 0;
    int flaws = 0;
  };
  struct Node {
    // An action is enabled if it has edges; the choice `pick` takes one.
    std::array<std::vector<Edge>, kActionNames.size()> edges;
    int flaws = 0;
  };

  Graph& Add(int from, Action action, int to, int flaws = 0);
  Graph& Mark(const std::vector<int>& marked, int flaws);

  std::vector<Node> nodes = {Node()};  // A run starts in the first.
  // Extra 63-bit fields that follow from the node; at most kMaxBallast.
  int ballast = 0;
  static constexpr int kMaxBallast = 20;
};

// The graph must outlive the model, and only one such model may be in use.
std::unique_ptr<Model> ModelOf(const Graph& graph);

// Ends the test program if the check gives an error.
Result CheckGraph(const Graph& graph, const CheckOptions& options = {});

const PropertyResult& PropertyOf(const Result& result, const std::string& name);

// "a x b": one step for each word, with the first choice.
std::vector<Step> Steps(const std::string& actions);

// The actions of a trace in that form, with "loop:" where its loop starts.
std::string ActionsOf(const Trace& trace);

}  // namespace cq::testing

#endif  // CQCHECK_CHECKER_TESTING_GRAPH_MODEL_H_
