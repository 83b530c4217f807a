// Records what a model declares while it is constructed, and answers with the
// values of one configuration. A declaration that makes no sense throws.

#ifndef CQCHECK_CORE_RUNTIME_DECLARATION_COLLECTOR_H_
#define CQCHECK_CORE_RUNTIME_DECLARATION_COLLECTOR_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/configuration.h"
#include "core/description.h"
#include "core/kit/abi.h"

namespace cq {

class DeclarationCollector final : public abi::Declarations {
 public:
  // With no configuration every setting has its default.
  DeclarationCollector(Description& description,
                       const Configuration* configuration)
      : description_(description), configuration_(configuration) {}

  // Checks the declarations as a whole.
  void Finish();

  // Why the model refused this configuration, if it did.
  const std::string& rejection() const { return rejection_; }

  void Summary(const char* text) override;
  void LeavesOut(const char* text) override;
  void Variant(const char* name, const char* base, const char* switches,
               const char* help) override;
  void DefaultVariant(const char* name) override;
  void DefaultSearch(const char* settings) override;
  void Reduction(const char* name) override;
  int64_t Value(const abi::Parameter& parameter) override;
  bool Granted(const char* name, Evidence evidence, const char* guarantee,
               const char* otherwise) override;
  int Property(const char* name, const PropertySpec& spec) override;
  int Duty(int property, const char* clause) override;
  void Reject(const char* reason) override;
  void Action(const char* name, const char* actor, Fairness fairness, bool on,
              Where where) override;
  void EnterIndex(const char* name, int index, int count) override;
  void LeaveIndex() override;

 private:
  void DeclareOnce(const char* kind, const std::string& name,
                   const std::string& instance = "");

  Description& description_;
  const Configuration* configuration_;
  std::string rejection_;
  std::vector<ActionInfo::Index> indices_;
  absl::flat_hash_set<std::string> declared_;
};

// Throws unless `name` can stand as one word in a trace or on a command line.
void RequireWord(const char* kind, const std::string& name);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_DECLARATION_COLLECTOR_H_
