// Steps a second, and the median time to each bug, for each engine. Times are
// the CPU seconds of one worker, so other load on the machine matters little.
//
//   fuzz_bench [SECONDS [TRIALS [MODEL]]]

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "fuzz/campaign.h"
#include "fuzz/store/campaign_folder.h"
#include "fuzz/testing/planted.h"
#include "support/scratch_folder.h"
#include "support/status_macros.h"

namespace cq {
namespace {

struct Subject {
  std::string model;
  Settings settings;
};

struct Plan {
  double seconds = 3;
  int trials = 5;
  std::string model;
};

struct Measures {
  std::vector<double> steps_per_second;
  std::map<std::string, std::vector<double>> seconds_to_bug;
};

// Trials that have no value count as infinite.
double Median(std::vector<double> values, int trials) {
  values.resize(trials, INFINITY);
  std::ranges::sort(values);
  return values[trials / 2];
}

absl::StatusOr<Measures> Measure(const Model& model, const Settings& settings,
                                 Engine engine, const Plan& plan) {
  Measures measures;
  for (int trial = 0; trial < plan.trials; ++trial) {
    const ScratchFolder folder;
    std::atomic<bool> done = false;
    const CampaignOptions options{
        .folder = folder.path(),
        .time = absl::Hours(1),
        .interrupted = &done,
        .engines = {engine},
        .seed = static_cast<uint64_t>(trial),
        .minimize = false,
        .on_cause =
            [&](const Trace& trace, const CampaignStats& stats) {
              measures.seconds_to_bug[trace.expect + ": " + trace.cause]
                  .push_back(stats.worker_cpu_seconds);
            },
        .on_progress =
            [&](const CampaignStats& stats) {
              done = stats.worker_cpu_seconds >= plan.seconds;
            }};
    CQ_ASSIGN_OR_RETURN(const CampaignResult campaign,
                        RunCampaign(model, settings, options));
    measures.steps_per_second.push_back(campaign.stats.steps /
                                        campaign.stats.worker_cpu_seconds);
  }
  return measures;
}

absl::Status Compare(const Subject& subject, const Plan& plan) {
  std::unique_ptr<Model> model;
  if (subject.model == "planted") {
    model = LoadPlanted();
  } else {
    CQ_ASSIGN_OR_RETURN(
        model, Loader(CQCHECK_BUILD_DIR "/models").Load(subject.model));
  }
  std::vector<Engine> engines = DefaultEngines();
  engines.push_back(Engine::kUniform);
  std::vector<Measures> columns;
  std::map<std::string, std::string> rows;
  std::string heading;
  std::string speeds;
  for (const Engine engine : engines) {
    CQ_ASSIGN_OR_RETURN(columns.emplace_back(),
                        Measure(*model, subject.settings, engine, plan));
    absl::StrAppendFormat(&heading, "%10s", EngineName(engine));
    absl::StrAppendFormat(
        &speeds, "%10.2f",
        Median(columns.back().steps_per_second, plan.trials) / 1e6);
    for (const auto& [bug, seconds] : columns.back().seconds_to_bug) {
      rows[bug];
    }
  }
  absl::PrintF("\n%s  %s %s\n%s  million steps a second\n", heading,
               subject.model, SettingsText(subject.settings), speeds);
  for (auto& [bug, row] : rows) {
    for (Measures& column : columns) {
      const double median = Median(column.seconds_to_bug[bug], plan.trials);
      absl::StrAppendFormat(&row, "%10s",
                            std::isinf(median)
                                ? absl::StrFormat("> %g", plan.seconds)
                                : absl::StrFormat("%.3f", median));
    }
    absl::PrintF("%s  %s\n", row, bug);
  }
  std::fflush(stdout);
  return absl::OkStatus();
}

}  // namespace
}  // namespace cq

int main(int argc, char** argv) try {
  cq::Plan plan{.model = argc > 3 ? argv[3] : ""};
  if ((argc > 1 && !absl::SimpleAtod(argv[1], &plan.seconds)) ||
      (argc > 2 && !absl::SimpleAtoi(argv[2], &plan.trials)) ||
      plan.trials < 1 || argc > 4) {
    std::fputs("usage: fuzz_bench [SECONDS [TRIALS [MODEL]]]\n", stderr);
    return 2;
  }
  const std::vector<cq::Subject> subjects = {
      {"planted", cq::WithBug("full_ring")},
      {"mana", {.variant = "repaired"}},
      {"mana", {.variant = "v5"}},
      {"rxe", {.variant = "rejected-v3"}},
      {"mlx5-umr", {.variant = "plain-stores", .without = {"honest-nic"}}}};
  for (const cq::Subject& subject : subjects) {
    if (!plan.model.empty() && plan.model != subject.model) {
      continue;
    }
    if (const absl::Status status = cq::Compare(subject, plan); !status.ok()) {
      absl::FPrintF(stderr, "fuzz_bench: %s\n", status.message());
      return 2;
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fuzz_bench: %s\n", error.what());
  return 2;
}
