// Tests which files a model file needs, as a report attaches them.

#include "core/model_sources.h"

#include "core/configuration.h"
#include "gmock/gmock.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Sources : public testing::Test {
 protected:
  std::string Write(const std::string& name, const std::string& text) {
    EXPECT_TRUE(WriteFileAtomically(folder_ / name, text).ok());
    return folder_ / name;
  }

  ScratchFolder folder_;
};

TEST_F(Sources, AreAModelAndItsOwnHeaders) {
  Write("common/a.h", "#include \"b.h\"\n");
  Write("common/b.h", "  #  include \"../common/a.h\"  // A cycle.\n");
  Write("models/unused.h", "");
  const ModelSources sources = SourcesOf(
      Write("models/m.cc",
            "\ufeff#include \"../common/a.h\"\r\n#include \"core/kit.h\"\r\n"
            "// #include \"unused.h\"\r\n"),
      {});
  EXPECT_THAT(NamesOf(sources.files),
              ElementsAre("models/m.cc", "common/a.h", "common/b.h"));
  EXPECT_EQ(sources.model, "models/m.cc");
  EXPECT_THAT(SourcesOf("mana", {}).files, IsEmpty());
}

TEST_F(Sources, StayAsTheyWereFirstRead) {
  const std::string model = Write("model", "old");
  EXPECT_EQ(SourcesOf(model, {}).model, "./model");
  Write("model", "new");
  EXPECT_EQ(SourcesOf(model, {}).files[0].contents, "old");
}

TEST_F(Sources, IncludePatchesButNotTheTree) {
  const ModelSources sources =
      SourcesOf("siw", {"--kernel", ".", "--patch", Write("v1/fix", "1"),
                        "--patch", Write("v2/fix", "2")});
  EXPECT_THAT(sources.load_options,
              ElementsAre("--kernel", std::filesystem::current_path().native(),
                          "--patch", "fix", "--patch", "_fix"));
  ASSERT_THAT(NamesOf(sources.files), ElementsAre("fix", "_fix"));
  EXPECT_EQ(sources.files[1].contents, "2");
}

}  // namespace
}  // namespace cq
