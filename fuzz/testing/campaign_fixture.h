// For tests: runs short campaigns on the planted model, in a scratch folder.

#ifndef CQCHECK_FUZZ_TESTING_CAMPAIGN_FIXTURE_H_
#define CQCHECK_FUZZ_TESTING_CAMPAIGN_FIXTURE_H_

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "absl/time/clock.h"
#include "core/trace_file.h"
#include "fuzz/campaign.h"
#include "fuzz/store/campaign_folder.h"
#include "fuzz/testing/planted.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq {

inline constexpr uint64_t kShortEffort = 200'000;

// The timeout of the whole test bounds this.
inline void WaitUntil(const std::function<bool()>& done) {
  while (!done()) {
    absl::SleepFor(absl::Milliseconds(10));
  }
}

inline const PropertyResult& PropertyOf(const CampaignResult& campaign,
                                        const std::string& name) {
  const Result& result = campaign.result;
  return result.properties.at(IndexOf(result.description.properties, name));
}

class CampaignTest : public testing::Test {
 protected:
  CampaignResult Fuzz(const std::string& bug) {
    return RunCampaign(*model_, WithBug(bug), options_).value();
  }

  std::string Refusal(const Model& model, const Settings& settings) const {
    return std::string(
        RunCampaign(model, settings, options_).status().message());
  }

  // Every file is a whole trace, or one of the campaign's own records.
  void ExpectWholeFiles() const {
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(options_.folder)) {
      if (entry.is_regular_file() &&
          entry.path().parent_path() != options_.folder) {
        EXPECT_TRUE(ReadTrace(entry.path()).ok()) << entry.path();
      }
    }
  }

  CampaignFile Record() const {
    return ParseCampaignFile(
               ReadFile(options_.folder / "campaign").value_or(""))
        .value_or(CampaignFile());
  }

  // Opens the folder again, and stops before any fuzzing.
  CampaignResult Reopen(const std::string& bug) {
    options_.effort = 0;
    return Fuzz(bug);
  }

  const ScratchFolder scratch_;
  const std::unique_ptr<Model> model_ = LoadPlanted();
  std::atomic<bool> interrupted_ = false;
  // Campaigns end by their effort, never by the clock.
  CampaignOptions options_{.folder = scratch_ / "out",
                           .time = absl::Hours(1),
                           .effort = kShortEffort,
                           .interrupted = &interrupted_,
                           .seed = 1,
                           .max_memory_bytes = uint64_t{16} << 30,
                           .max_silence = absl::Minutes(10)};
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_TESTING_CAMPAIGN_FIXTURE_H_
