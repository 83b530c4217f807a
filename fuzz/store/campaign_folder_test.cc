// Tests what a campaign's folder keeps across edits, and what it refuses.

#include <set>

#include "absl/strings/match.h"
#include "fuzz/testing/campaign_fixture.h"
#include "support/digest.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

// The planted model under its own name, with another bug in it, and perhaps
// other defaults.
class Edited final : public Model {
 public:
  explicit Edited(std::string bug, std::vector<NamedValue> defaults = {})
      : changes_(std::move(defaults)) {
    changes_.push_back({"bug", std::move(bug)});
  }
  const std::string& name() const override { return model_->name(); }
  absl::StatusOr<std::unique_ptr<System>> Instantiate(
      Profile profile, const Settings& settings,
      Purpose purpose) const override {
    Settings edited = settings;
    edited.set.insert(edited.set.end(), changes_.begin(), changes_.end());
    return model_->Instantiate(profile, edited, purpose);
  }

 private:
  const std::unique_ptr<Model> model_ = LoadPlanted();
  std::vector<NamedValue> changes_;
};

TEST_F(CampaignTest, AfterAnEditOldFindingsAreTriedFirstAndTheCorpusStays) {
  ASSERT_TRUE(RunCampaign(Edited("two_rules"), {}, options_).ok());
  options_.effort = 0;
  const CampaignResult same =
      RunCampaign(Edited("two_rules"), {}, options_).value();
  EXPECT_EQ(PropertyOf(same, "deep").findings.at(0).trace.steps.size(), 4);
  EXPECT_TRUE(same.retired.empty());

  const CampaignResult mended =
      RunCampaign(Edited("none"), {}, options_).value();
  EXPECT_EQ(OverallVerdict(mended.result), Verdict::kNotFound);
  EXPECT_GT(mended.stats.initial_coverage, same.stats.coverage * 3 / 4);
  ASSERT_EQ(mended.retired.size(), 2);
  EXPECT_TRUE(ReadTrace(mended.retired[0]).ok());
}

TEST_F(CampaignTest, AMistakenEditLosesNoInputAndNoFinding) {
  const auto inputs = [&] {
    std::set<std::string> texts;
    const std::vector<fs::path> files = FindTraces(options_.folder).value();
    for (const fs::path& file : files) {
      texts.insert(ReadFile(file).value());
    }
    return texts;
  };
  options_.minimize = false;
  const CampaignResult first =
      RunCampaign(Edited("two_rules"), {}, options_).value();
  options_.effort = kShortEffort / 10;
  for (const char* bug : {"two_rules", "none", "stuck"}) {
    const std::set<std::string> before = inputs();
    const Edited tiny(bug, {{"qps", "1"}, {"depth", "1"}});
    ASSERT_TRUE(RunCampaign(tiny, {}, options_).ok());
    EXPECT_TRUE(std::ranges::includes(inputs(), before)) << bug;
  }
  options_.effort = 0;
  const CampaignResult undone =
      RunCampaign(Edited("two_rules"), {}, options_).value();
  EXPECT_GE(undone.stats.initial_coverage, first.stats.coverage);
  EXPECT_EQ(undone.stats.causes, first.stats.causes);
}

TEST_F(CampaignTest, OnlyTheFilesThatAreNeededArePlayedAgain) {
  options_.minimize = false;
  Fuzz("none");
  const CampaignStats second = Fuzz("none").stats;
  ASSERT_GT(CampaignFolder::OwnTraces(options_.folder / "corpus").size(),
            second.corpus_runs);
  const CampaignStats reopened = Reopen("none").stats;
  EXPECT_EQ(reopened.runs, second.corpus_runs);
  EXPECT_EQ(reopened.coverage, second.coverage);

  // A folder from an older cqcheck has no index.
  fs::remove(options_.folder / "corpus-index");
  const CampaignStats whole = Reopen("none").stats;
  EXPECT_EQ(whole.runs,
            CampaignFolder::OwnTraces(options_.folder / "corpus").size());
  EXPECT_EQ(whole.coverage, second.coverage);
}

TEST_F(CampaignTest, CountsOnlyItsOwnModelsRuns) {
  options_.minimize = false;
  const auto leave_unfinished = [&] {
    options_.properties = {};
    options_.effort = kShortEffort / 10;
    ASSERT_TRUE(RunCampaign(Edited("two_rules"), {}, options_).ok());
    CampaignFile record = Record();
    record.progress.finished = false;
    record.progress.seconds = 1000;
    record.progress.totals["property unused"] = 1;
    ASSERT_TRUE(WriteFileAtomically(options_.folder / "campaign",
                                    FormatCampaignFile(record))
                    .ok());
    options_.effort = 0;
  };
  const auto expect_credit = [&](const char* bug, bool credited) {
    const CampaignResult next = RunCampaign(Edited(bug), {}, options_).value();
    EXPECT_EQ(next.stats.resumed, credited);
    EXPECT_EQ(next.stats.seconds >= 1000, credited);
    EXPECT_EQ(PropertyOf(next, "unused").exercised, credited);
  };
  leave_unfinished();
  expect_credit("two_rules", true);
  leave_unfinished();
  expect_credit("none", false);
  leave_unfinished();
  options_.properties = {"deep"};
  expect_credit("two_rules", false);
}

TEST_F(CampaignTest, ReadsTheRecordOfTheRelease) {
  const std::string body =
      "cqcheck-campaign: 1\nmodel: planted\ngiven: --set bug=none\n"
      "complete: --set bug=none\nshifts: 7\nlength: 1h\nfinished: false\n"
      "seconds: 9.000\ncount: 5 runs\nhistory: 1.000 3\n";
  ASSERT_TRUE(
      WriteFileAtomically(options_.folder / "campaign",
                          body + "checksum: " + ShortDigestOf(body) + "\n")
          .ok());
  EXPECT_EQ(Record().progress.totals["runs"], 5);
  // Nothing says which model those runs were of.
  EXPECT_EQ(Reopen("none").stats.runs, 0);
  EXPECT_EQ(Record().tasks, 7);
}

TEST_F(CampaignTest, SeedsAreTriedAndOtherPeoplesFilesAreLeftAlone) {
  const fs::path seed = options_.folder / "corpus" / "mine.trace";
  const std::string text = "cqcheck-trace: 1\nmodel: planted\n\ngone\nfault\n";
  ASSERT_TRUE(WriteFileAtomically(seed, text).ok());
  options_.seeds = {seed};
  EXPECT_EQ(PropertyOf(Reopen("two_rules"), "shallow").verdict,
            Verdict::kViolated);
  EXPECT_EQ(ReadFile(seed).value(), text);
}

TEST_F(CampaignTest, RefusesAFolderThatIsNotItsOwn) {
  CampaignOptions owner = options_;
  owner.lock =
      CampaignFolder::Lock(owner.folder, FileLock::Mode::kExclusive).value();
  ASSERT_TRUE(RunCampaign(*model_, WithBug("none"), owner).ok());
  EXPECT_TRUE(absl::StrContains(Refusal(*model_, WithBug("none")),
                                "in use by another campaign"));
  owner.lock = nullptr;
  const std::string record = ReadFile(options_.folder / "campaign").value();
  const std::unique_ptr<Model> other =
      Loader(CQCHECK_BUILD_DIR "/models").Load("twophase").value();
  EXPECT_TRUE(absl::StrContains(Refusal(*other, {}),
                                "for the model planted, not for twophase"));
  EXPECT_TRUE(absl::StrContains(Refusal(*model_, WithBug("spin")),
                                "not with --set bug=spin"));
  EXPECT_EQ(ReadFile(options_.folder / "campaign").value(), record);

  EXPECT_EQ(FormatCampaignFile(ParseCampaignFile(record).value()), record);
  for (size_t at = 0; at < record.size(); ++at) {
    std::string flipped = record;
    flipped[at] ^= 1;
    EXPECT_FALSE(ParseCampaignFile(flipped).ok()) << at;
    EXPECT_FALSE(ParseCampaignFile(record.substr(0, at)).ok()) << at;
  }
  EXPECT_TRUE(absl::StrContains(
      ParseCampaignFile("cqcheck-campaign: 2\n").status().message(),
      "another version"));
}

}  // namespace
}  // namespace cq
