#include "checker/testing/graph_model.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/kit.h"
#include "core/runtime/kit_model.h"

namespace cq::testing {
namespace {

const Graph* current = nullptr;

// The node's number lies at both ends, so keys can differ in their first word
// alone, or in their last.
struct State {
  uint16_t high = 0;
  std::array<uint64_t, Graph::kMaxBallast> ballast{};
  uint8_t low = 0;
};

class GraphModel {
 public:
  GraphModel() { MoveTo(0); }

  void Fields(cq::Fields& fields) const {
    fields.Add("high", state.high, std::ssize(current->nodes) / 4);
    fields.Add("ballast", state.ballast, current->ballast, INT64_MAX);
    fields.Add("low", state.low, 3);
  }

  void Actions(cq::Actions& actions) {
    for (int action = 0; action < std::ssize(kActionNames); ++action) {
      const std::vector<Graph::Edge>& edges = Here().edges[action];
      const auto body = [&] {
        Take(edges[Choose("pick", 0, std::ssize(edges) - 1)]);
      };
      if (IsFair(action)) {
        actions.AddFair(kActionNames[action], "fair", !edges.empty(), body);
      } else {
        actions.Add(kActionNames[action], "free", !edges.empty(), body);
      }
    }
  }

  void Observe() const {
    const int flaws = Here().flaws;
    Judge(flaws);
    noisy_.PendingIf((flaws & kNoisy) != 0);
    owed_.PendingIf((flaws & kOwed) != 0);
    blocked_.PendingIf((flaws & kBlocked) != 0);
  }

  State state;

 private:
  const Graph::Node& Here() const {
    return current->nodes[state.high * 4 + state.low];
  }

  // Steps and nodes both come here, so that either can show the same cause.
  void Judge(int flaws) const {
    safe_.Check((flaws & kFirst) == 0, "first");
    safe_.Check((flaws & kSecond) == 0, "second");
    sound_.Check((flaws & kFatal) == 0, "fatal");
  }

  void Take(const Graph::Edge& edge) {
    Judge(edge.flaws);
    quiet_.Check((edge.flaws & kNoisy) == 0, "noisy");
    // Padding that depends on the path must not tell states apart.
    std::memset(reinterpret_cast<std::byte*>(&state) + sizeof(state.high),
                state.high + state.low + 1,
                offsetof(State, ballast) - sizeof(state.high));
    MoveTo(edge.to);
  }

  void MoveTo(int node) {
    state.high = static_cast<uint16_t>(node / 4);
    state.low = static_cast<uint8_t>(node % 4);
    for (int i = 0; i < current->ballast; ++i) {
      state.ballast[i] = (node / 16 + i + 1) * 0x9e3779b97f4a7c15 >> 1;
    }
  }

  const Property safe_{"safe", {}};
  const Property sound_{"sound", {.kind = PropertyKind::kFatal}};
  const Property quiet_{"quiet", {.kind = PropertyKind::kAdvisory}};
  const Property live_{"live", {.kind = PropertyKind::kLiveness}};
  const Duty noisy_{quiet_, "noisy"};
  const Duty owed_{live_, "owed"};
  const Duty blocked_{live_, "blocked"};
};

}  // namespace

Graph& Graph::Add(int from, Action action, int to, int flaws) {
  Mark({from, to}, 0);
  nodes[from].edges[action].push_back({to, flaws});
  return *this;
}

Graph& Graph::Mark(const std::vector<int>& marked, int flaws) {
  for (const size_t node : marked) {
    nodes.resize(std::max(nodes.size(), node + 1));
    nodes[node].flaws |= flaws;
  }
  return *this;
}

std::unique_ptr<Model> ModelOf(const Graph& graph) {
  current = &graph;
  return NewKitModel<GraphModel>("graph");
}

Result CheckGraph(const Graph& graph, const CheckOptions& options) {
  return Check(*ModelOf(graph), {}, options).value();
}

const PropertyResult& PropertyOf(const Result& result,
                                 const std::string& name) {
  return result.properties.at(IndexOf(result.description.properties, name));
}

std::vector<Step> Steps(const std::string& actions) {
  std::vector<Step> steps;
  for (const absl::string_view action :
       absl::StrSplit(actions, ' ', absl::SkipEmpty())) {
    steps.push_back({.action = std::string(action)});
  }
  return steps;
}

std::string ActionsOf(const Trace& trace) {
  std::vector<std::string> words;
  words.reserve(trace.steps.size() + 1);
  for (const Step& step : trace.steps) {
    words.push_back(step.action);
  }
  if (trace.loop_start) {
    words.insert(words.begin() + *trace.loop_start, "loop:");
  }
  return absl::StrJoin(words, " ");
}

}  // namespace cq::testing
