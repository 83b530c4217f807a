#include "kernel/compile/shrink.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

// The constant may be a macro or an enumerator.
constexpr char kRedefinition[] = R"(
#line 1 "cqcheck-shrink: $0"
enum { cq_real_$0 = $0 };
extern const long cq_most_$0;
#undef $0
#define $0 ((typeof(cq_real_$0))min((long)cq_real_$0, cq_most_$0))
)";

}  // namespace

absl::StatusOr<Words> ShrinkFlags(const Tree& tree, const Shrunk& shrunk,
                                  const std::filesystem::path& source) {
  std::string text;
  for (const auto& [header, constants] : shrunk) {
    if (header.parent_path() != source.parent_path()) {
      continue;
    }
    absl::StrAppend(&text, "#include <linux/minmax.h>\n#include \"",
                    (tree.view() / header).native(), "\"\n");
    for (const std::string& constant : constants) {
      absl::SubstituteAndAppend(&text, kRedefinition, constant);
    }
  }
  if (text.empty()) {
    return Words();
  }
  const std::filesystem::path file =
      tree.out() / absl::StrCat("cqcheck-shrink-", DigestOf(text), ".h");
  if (!std::filesystem::exists(file)) {
    CQ_RETURN_IF_ERROR(WriteFileAtomically(file, text));
  }
  return Words{"-include", file};
}

}  // namespace cq::kernel
