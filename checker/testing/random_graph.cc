#include "checker/testing/random_graph.h"

#include <algorithm>
#include <array>

namespace cq::testing {

Graph RandomGraph(std::mt19937& random) {
  const auto below = [&](int bound) {
    return static_cast<int>(random() % bound);
  };
  const int size = 1 + below(below(4) == 0 ? 150 : 12);
  const int fatal = below(6) == 0 ? kFatal : 0;
  const auto rarely = [&](int flaw) { return below(2 * size) == 0 ? flaw : 0; };
  // Some graphs are nearly acyclic, and in some every node has a fair way on,
  // so that duties hold, stick and cycle in turn.
  const int backward = below(4) * below(4);
  const bool restless = below(3) != 0;
  // Short steps back make many small cycles, and long ones make one large.
  const bool local = below(2) == 0;
  const auto target = [&](int from) {
    if (below(8) == 0) {
      return from;
    }
    if (below(12) < backward) {
      return local ? std::max(from - 1, 0) : below(size);
    }
    return std::min(from + 1 + below(local ? size : 9), size - 1);
  };
  Graph graph{.ballast = std::array{0, 0, 1, 3, Graph::kMaxBallast}[below(5)]};
  for (int node = 0; node < size; ++node) {
    const bool last = node == size - 1;
    graph.Mark({node}, rarely(kFirst) | rarely(kSecond) | rarely(fatal) |
                           (below(3) != 0 ? kNoisy : 0) |
                           (!last && below(4) != 0 ? kOwed : 0) |
                           (!last && below(2) != 0 ? kBlocked : 0));
    if (restless && !last) {
      graph.Add(node, static_cast<Action>(below(2)), node + 1);
    }
    for (int edges = below(5); edges > 0; --edges) {
      const auto action = static_cast<Action>(below(kActionNames.size()));
      const int to = target(node);
      graph.Add(node, action, to,
                rarely(kFirst) | rarely(kSecond) | rarely(fatal) |
                    (below(6) == 0 ? kNoisy : 0));
    }
  }
  return graph;
}

}  // namespace cq::testing
