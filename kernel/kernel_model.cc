#include "kernel/kernel_model.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/model_path.h"
#include "kernel/changes/definitions.h"
#include "kernel/compile/sources.h"
#include "kernel/compile/tree.h"
#include "kernel/engines.h"
#include "kernel/patches/patches.h"
#include "kernel/run/cpu.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

constexpr char kHarnesses[] = "kernel/harnesses";

// Lists the files as comments, since a driver's files seldom all belong in its
// harness.
std::string FilesOfDriver(const std::filesystem::path& tree,
                          const std::string& name) {
  std::set<std::string> files;
  for (const char* kind :
       {"drivers/infiniband/hw/", "drivers/infiniband/sw/"}) {
    std::error_code ignored;
    for (const auto& entry :
         std::filesystem::directory_iterator(tree / kind / name, ignored)) {
      const std::filesystem::path file = entry.path().filename();
      if (file.extension() == ".c" && file.stem().extension() != ".mod") {
        files.insert(kind + name + "/" + file.native());
      }
    }
  }
  std::string text = files.empty() ? "" : "//\n// The driver's files are:\n";
  for (const std::string& file : files) {
    absl::StrAppend(&text, "//   ", file, "\n");
  }
  return text;
}

class KernelModel final : public Model {
 public:
  KernelModel(std::string name, std::shared_ptr<const Image> image,
              std::vector<std::string> load_options)
      : name_(std::move(name)),
        image_(std::move(image)),
        load_options_(std::move(load_options)) {}

  const std::string& name() const override { return name_; }

  std::string digest() const override {
    if (digest_.empty()) {
      digest_ = DigestOf(DigestOfImage(*image_) + name_);
    }
    return digest_;
  }

  absl::StatusOr<std::unique_ptr<System>> Instantiate(
      Profile profile, const Settings& settings,
      Purpose purpose) const override {
    if (profile == Profile::kSymbolic) {
      return absl::InvalidArgumentError(
          "kernel code has no symbolic values; use check or fuzz");
    }
    CQ_ASSIGN_OR_RETURN(std::shared_ptr<KernelProgram> program,
                        SetUp(image_, settings, purpose));
    program->description.load_options = load_options_;
    return NewKernelSystem(std::move(program));
  }

 private:
  const std::string name_;
  const std::shared_ptr<const Image> image_;
  const std::vector<std::string> load_options_;
  mutable std::string digest_;
};

}  // namespace

std::unique_ptr<Model> NewKernelModel(std::string name,
                                      std::shared_ptr<const Image> image,
                                      std::vector<std::string> load_options) {
  return std::make_unique<KernelModel>(std::move(name), std::move(image),
                                       std::move(load_options));
}

HarnessLoader::HarnessLoader(std::filesystem::path headers,
                             CompileOptions options)
    : headers_(std::move(headers)), options_(std::move(options)) {}

std::vector<std::string> HarnessLoader::Names() const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(headers_ / kHarnesses, ignored)) {
    if (entry.path().extension() == ".c") {
      names.push_back(entry.path().stem());
    }
  }
  std::ranges::sort(names);
  return names;
}

bool HarnessLoader::Claims(const std::string& name, const Source& source,
                           const std::vector<std::string>& models,
                           const Settings& settings) const {
  if (!source.tree.empty() || !source.patches.empty() || name.ends_with(".c")) {
    return true;
  }
  return std::ranges::count(Names(), name) > 0 &&
         (std::ranges::count(models, name) == 0 ||
          IndexOf(settings.set, kSwitchAt) >= 0);
}

absl::StatusOr<std::unique_ptr<Model>> HarnessLoader::Load(
    const std::string& name, const Source& source) {
  if (source.tree.empty()) {
    return absl::InvalidArgumentError(
        (source.patches.empty() ? name + " checks a driver's own C, and"
                                : "--patch") +
        " needs a kernel source tree: add --kernel DIR");
  }
  CQ_RETURN_IF_ERROR(RequireHarness(name));
  if (patched_ == nullptr) {
    CQ_RETURN_IF_ERROR(RequireTree(source.tree));
    auto tree = std::make_unique<PatchedTree>(source.tree, options_);
    CQ_ASSIGN_OR_RETURN(std::vector<Series> inputs, tree->Read(source.patches));
    CQ_RETURN_IF_ERROR(tree->Apply(std::move(inputs)));
    patched_ = std::move(tree);
  }
  const Revisions& revisions = patched_->revisions();
  const int last = revisions.last();
  const size_t earlier = images_.size();
  CQ_ASSIGN_OR_RETURN(
      const BuiltImage* built,
      Build(name, *patched_, last, last > 0 ? std::optional(0) : std::nullopt));
  CQ_ASSIGN_OR_RETURN(
      Words uncompiled,
      UncompiledChanges(patched_->inputs(), revisions, built->files));
  std::erase_if(uncompiled, [&](const std::string& file) {
    return OnlyListsSources(file, revisions, 0, last, built->files);
  });
  if (images_.size() > earlier && !uncompiled.empty() && options_.on_warnings) {
    options_.on_warnings(
        "note: part of the patch is not checked: the harness does not "
        "compile " +
        absl::StrJoin(uncompiled, ", "));
  }
  return NewKernelModel(name, built->image, patched_->OptionsFor(last));
}

absl::Status HarnessLoader::RequireHarness(const std::string& name) const {
  if (!CanRunKernelCode()) {
    return absl::InvalidArgumentError(
        "--kernel runs x86-64 code; use a machine of that kind");
  }
  if (!name.ends_with(".c") && std::ranges::count(Names(), name) == 0) {
    return absl::InvalidArgumentError(
        std::string(UnknownName("harness", name, Names()).message()) +
        "; or, with --kernel, the path of your own C file");
  }
  return absl::OkStatus();
}

std::filesystem::path HarnessLoader::FileOf(const std::string& name) const {
  return IsModelFile(name) ? std::filesystem::path(name)
                           : headers_ / kHarnesses / (name + ".c");
}

absl::StatusOr<const BuiltImage*> HarnessLoader::Build(
    const std::string& name, PatchedTree& tree, int revision,
    std::optional<int> marked_against) {
  const std::tuple key(name, revision, marked_against);
  if (!images_.contains(key)) {
    CQ_RETURN_IF_ERROR(RequireHarness(name));
    tree_ = tree.root();
    CQ_ASSIGN_OR_RETURN(BuiltImage built,
                        BuildImage(tree, {.harness = FileOf(name),
                                          .revision = revision,
                                          .marked_against = marked_against,
                                          .headers = headers_,
                                          .options = options_}));
    images_[key] = std::move(built);
  }
  return &images_[key];
}

absl::Status HarnessLoader::Explained(const absl::Status& error) const {
  std::string message(error.message());
  std::set<std::string> explained;
  for (const auto& [key, built] : std::views::reverse(images_)) {
    const std::string& name = std::get<std::string>(key);
    const Image* image = built.image.get();
    const auto is_reached = [&](const std::string& symbol) {
      return absl::StrContains(error.message(), " " + symbol + kIsNotDefined);
    };
    if (std::ranges::any_of(image->unmodelled_in_use, is_reached) &&
        explained.insert(name).second) {
      absl::StrAppend(
          &message, "\nAll such names in ", name,
          ", by the file that defines them. Only those that a run reaches "
          "matter:",
          ListDefinitions(tree_, image->sources, image->unmodelled_in_use));
    }
  }
  return {error.code(), message};
}

absl::StatusOr<std::string> HarnessLoader::StarterText(
    const std::string& name, const std::string& from,
    const std::filesystem::path& tree) const {
  CQ_RETURN_IF_ERROR(RequireTree(tree));
  if (!from.empty()) {
    if (std::ranges::count(Names(), from) == 0) {
      return UnknownName("harness", from, Names());
    }
    return ReadFile(headers_ / kHarnesses / (from + ".c"));
  }
  CQ_ASSIGN_OR_RETURN(std::string text,
                      ReadFile(headers_ / kHarnesses / "start/template.c"));
  return text.insert(text.find("\n\n") + 1, FilesOfDriver(tree, name));
}

}  // namespace cq::kernel
