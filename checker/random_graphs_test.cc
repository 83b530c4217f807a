// The engine against a naive checker that reads a random graph's table directly
// and shares no code with it.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "checker/check.h"
#include "checker/testing/graph_model.h"
#include "checker/testing/random_graph.h"

namespace cq::testing {
namespace {

#ifdef CQCHECK_SANITIZED
constexpr int kSeeds = 60;
#else
constexpr int kSeeds = 600;
#endif

// An action and its pick.
using Label = std::pair<int, int>;

const std::map<std::string, int>& Clauses() {
  static const std::map<std::string, int> clauses = {
      {"first", kFirst}, {"second", kSecond}, {"fatal", kFatal},
      {"noisy", kNoisy}, {"owed", kOwed},     {"blocked", kBlocked}};
  return clauses;
}

class Naive {
 public:
  explicit Naive(const Graph& graph) : graph_(graph) {
    for (std::vector<int> queue = {0}; !queue.empty();
         queue.erase(queue.begin())) {
      const int node = queue.front();
      const int here = depths[node];
      Record(graph.nodes[node].flaws & (kFirst | kSecond | kFatal), here);
      for (const auto& [label, edge] : EdgesOf(node)) {
        ++transitions;
        Record(edge.flaws, here + 1);
        if (!Ends(edge) && depths.try_emplace(edge.to, here + 1).second) {
          queue.push_back(edge.to);
          depth = here + 1;
        }
      }
    }
  }

  std::map<Label, Graph::Edge> EdgesOf(int node) const {
    std::map<Label, Graph::Edge> edges;
    const Graph::Node& from = graph_.nodes[node];
    for (int action = 0; action < std::ssize(from.edges); ++action) {
      for (int pick = 0; pick < std::ssize(from.edges[action]); ++pick) {
        if ((from.flaws & kFatal) == 0) {
          edges[{action, pick}] = from.edges[action][pick];
        }
      }
    }
    return edges;
  }

  bool Pending(int node, int duty) const {
    return (graph_.nodes[node].flaws & (duty | kFatal)) == duty;
  }

  // Whether a run that takes every step among `nodes` is fair.
  bool FairWithin(const std::set<int>& nodes) const {
    std::map<Label, size_t> enabled;
    std::set<Label> taken;
    for (const int node : nodes) {
      for (const auto& [label, edge] : EdgesOf(node)) {
        ++enabled[label];
        if (!Ends(edge) && nodes.contains(edge.to)) {
          taken.insert(label);
        }
      }
    }
    return std::ranges::none_of(enabled, [&](const auto& entry) {
      return IsFair(entry.first.first) && entry.second == nodes.size() &&
             !taken.contains(entry.first);
    });
  }

  // The depths of the nearest stuck node and the nearest longer fair cycle.
  std::pair<int, int> NearestHangs(int duty) const {
    std::map<int, std::set<int>> reach;
    for (const auto& [node, distance] : depths) {
      if (Pending(node, duty)) {
        Flood(node, duty, reach[node]);
      }
    }
    std::pair<int, int> nearest = {kNever, kNever};
    for (const auto& [node, reached] : reach) {
      std::set<int> cycle = reached;
      std::erase_if(cycle,
                    [&](int other) { return !reach[other].contains(node); });
      if (FairWithin({node})) {
        nearest.first = std::min(nearest.first, depths.at(node));
      }
      if (cycle.size() > 1 && FairWithin(cycle)) {
        nearest.second = std::min(nearest.second, depths.at(node));
      }
    }
    return nearest;
  }

  int64_t WorstCount() const {
    std::vector<int> from(graph_.nodes.size());
    int worst = 0;
    for (bool changed = true; std::exchange(changed, false);) {
      for (const auto& [node, distance] : depths) {
        for (const auto& [label, edge] : EdgesOf(node)) {
          const int count = ((edge.flaws & kNoisy) != 0 ? 1 : 0) +
                            (Ends(edge) ? 0 : from[edge.to]);
          if (Pending(node, kNoisy) && count > from[node]) {
            worst = std::max(worst, from[node] = count);
            changed = true;
          }
        }
      }
      if (worst > std::ssize(depths)) {
        return PropertyResult::kUnbounded;
      }
    }
    return worst;
  }

  static constexpr int kNever = 1 << 20;
  std::map<int, int> depths;
  std::map<int, int> shortest;  // Steps, by flaw.
  uint64_t transitions = 0;
  int depth = 0;

 private:
  static bool Ends(const Graph::Edge& edge) {
    return (edge.flaws & kFatal) != 0;
  }

  void Record(int flaws, int steps) {
    for (const int flaw : {kFirst, kSecond, kFatal, kNoisy}) {
      if ((flaws & flaw) != 0) {
        int& best = shortest.try_emplace(flaw, steps).first->second;
        best = std::min(best, steps);
      }
    }
  }

  void Flood(int node, int duty, std::set<int>& reached) const {
    if (Pending(node, duty) && reached.insert(node).second) {
      for (const std::vector<Graph::Edge>& edges : graph_.nodes[node].edges) {
        for (const Graph::Edge& edge : edges) {
          if (!Ends(edge)) {
            Flood(edge.to, duty, reached);
          }
        }
      }
    }
  }

  const Graph& graph_;
};

// Walks a liveness trace through the table.
void ExpectFairLasso(const Naive& naive, const Trace& trace, int duty) {
  std::vector<int> nodes = {0};
  std::vector<Label> labels;
  for (const Step& step : trace.steps) {
    labels.emplace_back(
        std::ranges::find(kActionNames, step.action) - kActionNames.begin(),
        std::stoi(step.choices.at(0).value));
    nodes.push_back(naive.EdgesOf(nodes.back()).at(labels.back()).to);
  }
  const int start = trace.loop_start.value();
  EXPECT_EQ(nodes[start], nodes.back());
  nodes.erase(nodes.begin(), nodes.begin() + start);
  labels.erase(labels.begin(), labels.begin() + start);
  for (const int node : nodes) {
    EXPECT_TRUE(naive.Pending(node, duty));
  }
  if (labels.empty()) {
    EXPECT_TRUE(naive.FairWithin({nodes.back()}));
    return;
  }
  for (const auto& [label, edge] : naive.EdgesOf(nodes.back())) {
    const bool throughout = std::ranges::all_of(
        nodes, [&](int node) { return naive.EdgesOf(node).contains(label); });
    EXPECT_FALSE(IsFair(label.first) && throughout &&
                 std::ranges::count(labels, label) == 0);
  }
}

// Returns the shortest trace of each flaw.
std::map<int, Trace> TracesByFlaw(const Result& result) {
  std::map<int, Trace> traces;
  for (const PropertyResult& property : result.properties) {
    for (const Finding& finding : property.findings) {
      traces.try_emplace(Clauses().at(finding.cause.clause), finding.trace);
    }
  }
  return traces;
}

// `seen` counts the kinds of outcome, to show that the graphs are varied.
void ExpectAgreement(const Naive& naive, const Result& result,
                     std::map<std::string, int>& seen) {
  for (const Finding& hang : PropertyOf(result, "live").findings) {
    ExpectFairLasso(naive, hang.trace, Clauses().at(hang.cause.clause));
  }
  std::map<int, Trace> traces = TracesByFlaw(result);
  for (const int duty : {kOwed, kBlocked}) {
    const auto [stuck, cycle] = naive.NearestHangs(duty);
    ASSERT_EQ(traces.contains(duty), std::min(stuck, cycle) != Naive::kNever);
    if (!traces.contains(duty)) {
      ++seen["live"];
      continue;
    }
    const Trace trace = std::move(traces.extract(duty).mapped());
    const bool loops = trace.loop_start != std::ssize(trace.steps);
    ++seen[loops ? "cycle" : "stuck"];
    EXPECT_TRUE(std::ranges::any_of(
        PropertyOf(result, "live").findings, [&](const Finding& hang) {
          return Clauses().at(hang.cause.clause) == duty &&
                 hang.trace.loop_start == (loops ? cycle : stuck);
        }));
    EXPECT_LE(std::ssize(trace.steps), stuck);
  }
  std::map<int, int> lengths;
  for (const auto& [flaw, trace] : traces) {
    lengths[flaw] = std::ssize(trace.steps);
  }
  EXPECT_EQ(lengths, naive.shortest);

  const bool fatal = naive.shortest.contains(kFatal);
  for (const PropertyResult& property : result.properties) {
    const Verdict otherwise = fatal ? Verdict::kInconclusive : Verdict::kHolds;
    EXPECT_EQ(property.verdict,
              property.findings.empty() ? otherwise : Verdict::kViolated);
    ++seen[property.info.name + " " + VerdictName(property.verdict)];
  }
  const int64_t worst = naive.WorstCount();
  EXPECT_EQ(PropertyOf(result, "quiet").worst_count, worst);
  ++seen[worst < 0 ? "unbounded" : worst > 1 ? "several" : "few"];
}

void ExpectCounts(const Naive& naive, const Result& result) {
  EXPECT_EQ(result.stats.states, naive.depths.size());
  EXPECT_EQ(result.stats.transitions, naive.transitions);
  EXPECT_EQ(result.stats.depth, naive.depth);
}

CheckOptions RandomOptions(std::mt19937& random, int threads) {
  constexpr std::array kMasks = {~uint64_t{0}, ~uint64_t{0}, uint64_t{0}};
  return {.limits = {.threads = threads},
          .expander = {.portable = random() % 3 == 0},
          .tuning = {.batch_states = std::array{1U, 1U, 3U, 7U}[random() % 4],
                     .hash_mask = kMasks[random() % 3]}};
}

TEST(RandomGraphs, EngineAgreesWithNaiveCheckerOnAnyThreadCount) {
  std::map<std::string, int> seen;
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const Graph graph = RandomGraph(random);
    const Naive naive(graph);
    const Result plain = CheckGraph(graph);
    ExpectCounts(naive, plain);
    ExpectAgreement(naive, plain, seen);

    for (const int threads : {1, 2, 8}) {
      CheckOptions options = RandomOptions(random, threads);
      const Result result = CheckGraph(graph, options);
      ExpectCounts(naive, result);
      EXPECT_TRUE(TracesByFlaw(result) == TracesByFlaw(plain));

      // Without liveness no edges are recorded, which is another path.
      const PropertyResult& together = plain.properties[random() % 4];
      options.properties = {together.info.name};
      const Result alone = CheckGraph(graph, options);
      ExpectCounts(naive, alone);
      const PropertyResult& property = PropertyOf(alone, together.info.name);
      EXPECT_EQ(property.verdict,
                together.exercised ? together.verdict : Verdict::kInconclusive);
      EXPECT_EQ(property.worst_count, together.worst_count);
      EXPECT_TRUE(std::ranges::equal(property.findings, together.findings, {},
                                     &Finding::trace, &Finding::trace));
    }
  }
  for (const char* kind :
       {"live", "stuck", "cycle", "unbounded", "several", "safe holds",
        "safe violated", "live inconclusive"}) {
    EXPECT_GE(seen[kind], kSeeds / 100) << kind;
  }
}

}  // namespace
}  // namespace cq::testing
