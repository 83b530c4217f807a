// Lets a test check a built-in model in one line:
//
//   const BuiltIn mana("mana");
//   EXPECT_THAT(Violated(mana.Check("v5 wrs=2 -one-error-cqe")), ...);

#ifndef CQCHECK_MODEL_BUILT_IN_FOR_TEST_H_
#define CQCHECK_MODEL_BUILT_IN_FOR_TEST_H_

#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/strings/str_split.h"
#include "checker/check.h"
#include "core/configuration.h"
#include "core/result.h"
#include "core/system.h"
#include "gtest/gtest.h"
#include "loader/loader.h"

namespace cq {

// Words are a variant, NAME=VALUE, or -ASSUMPTION to drop one.
inline Settings SettingsOf(const std::string& words) {
  Settings settings;
  for (const absl::string_view view :
       absl::StrSplit(words, ' ', absl::SkipEmpty())) {
    const std::string word(view);
    if (const size_t equals = word.find('='); equals != std::string::npos) {
      settings.set.push_back({word.substr(0, equals), word.substr(equals + 1)});
    } else if (word.front() == '-') {
      settings.without.push_back(word.substr(1));
    } else {
      settings.variant = word;
    }
  }
  return settings;
}

class BuiltIn {
 public:
  explicit BuiltIn(const std::string& name)
      : model_(Loader(CQCHECK_BUILD_DIR "/models").Load(name).value()) {}

  const Model& model() const { return *model_; }

  Description Describe() const {
    return model_->Instantiate(Profile::kCompact, {}, Purpose::kCheck)
        .value()
        ->description();
  }

  // Fails the test unless the search is complete.
  Result Check(const std::string& settings, bool reduce = true) const {
    Result result =
        cq::Check(*model_, SettingsOf(settings),
                  {.expander = {.reduce = reduce}, .audited_states = 0})
            .value();
    EXPECT_EQ(result.incomplete, "") << settings;
    return result;
  }

 private:
  std::unique_ptr<Model> model_;
};

inline const PropertyResult& PropertyOf(const Result& result,
                                        const std::string& name) {
  return result.properties.at(IndexOf(result.description.properties, name));
}

// Whether it holds, and not vacuously.
inline bool Holds(const Result& result, const std::string& name) {
  const PropertyResult& property = PropertyOf(result, name);
  return property.verdict == Verdict::kHolds && property.exercised;
}

// The properties that fail, advisories aside.
inline std::set<std::string> Violated(const Result& result) {
  std::set<std::string> names;
  for (const PropertyResult& property : result.properties) {
    if (property.verdict == Verdict::kViolated &&
        property.info.kind != PropertyKind::kAdvisory) {
      names.insert(property.info.name);
    }
  }
  return names;
}

// The length of the shortest trace for each "PROPERTY: CAUSE".
inline std::map<std::string, size_t> TraceLengths(const Result& result) {
  std::map<std::string, size_t> lengths;
  for (const PropertyResult& property : result.properties) {
    for (const Finding& finding : property.findings) {
      lengths[property.info.name + ": " + CauseText(finding.cause)] =
          finding.trace.steps.size();
    }
  }
  return lengths;
}

}  // namespace cq

#endif  // CQCHECK_MODEL_BUILT_IN_FOR_TEST_H_
