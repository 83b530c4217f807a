// For tests: small graphs in which every kind of verdict turns up.

#ifndef CQCHECK_CHECKER_TESTING_RANDOM_GRAPH_H_
#define CQCHECK_CHECKER_TESTING_RANDOM_GRAPH_H_

#include <random>

#include "checker/testing/graph_model.h"

namespace cq::testing {

Graph RandomGraph(std::mt19937& random);

}  // namespace cq::testing

#endif  // CQCHECK_CHECKER_TESTING_RANDOM_GRAPH_H_
