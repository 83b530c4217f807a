#include "kernel/compile/build.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/files.h"
#include "core/status_macros.h"
#include "kernel/compile/link.h"
#include "kernel/compile/objects.h"
#include "kernel/compile/recipe.h"
#include "kernel/compile/warnings.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGuestUnits[] = {
    "kernel/guest/consumer.c", "kernel/guest/primitives/all.c",
    "kernel/guest/subsystems/all.c", "kernel/guest/entry.S"};

// Leaves out the optional ones that the tree lacks.
absl::Status RequireSources(const BuildRequest& request,
                            const PatchedFiles& patched, Recipe& recipe) {
  for (const std::string& source : std::exchange(recipe.sources, {})) {
    const auto file = patched.find(source);
    if (fs::exists(file != patched.end() ? file->second.copy
                                         : request.tree / source)) {
      recipe.sources.push_back(source);
    } else if (!recipe.optional.contains(source)) {
      return absl::InvalidArgumentError(absl::StrCat(
          request.tree.native(), " has no ", source,
          file != patched.end() ? " once it is patched" : "",
          "\nUse a tree that has it, or copy ", request.harness.native(),
          " and change its 'cqcheck-source:' lines."));
    }
  }
  return absl::OkStatus();
}

// The harness comes first. It reads the headers of all the tree's files.
absl::StatusOr<std::vector<Unit>> ListUnits(const BuildRequest& request,
                                            const Tree& tree,
                                            const Recipe& recipe) {
  std::vector<Unit> units = {{Unit::Kind::kHarness,
                              fs::absolute(request.harness).lexically_normal(),
                              request.harness.filename()}};
  for (const std::string& source : recipe.sources) {
    const fs::path path = tree.view() / source;
    CQ_ASSIGN_OR_RETURN(Words flags, ShrinkFlags(tree, recipe.shrunk, source));
    for (const std::string& folder : IncludeFolders(
             ReadFile(path.parent_path() / "Makefile").value_or(""))) {
      flags.push_back("-I" + (tree.view() / folder).native());
      if (std::ranges::count(units[0].flags, flags.back()) == 0) {
        units[0].flags.push_back(flags.back());
      }
    }
    if (const auto names = recipe.externs.find(source);
        names != recipe.externs.end()) {
      flags.insert(
          flags.end(),
          {"-mllvm", "-cq-extern=" + absl::StrJoin(names->second, ",")});
    }
    units.push_back({Unit::Kind::kTree, path, source, std::move(flags)});
  }
  for (const char* source : kGuestUnits) {
    units.push_back({Unit::Kind::kPrimitive, request.headers / source, source});
  }
  return units;
}

absl::StatusOr<Image> BuildOrThrow(const BuildRequest& request) {
  CQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(request.harness));
  CQ_ASSIGN_OR_RETURN(Recipe recipe, ReadRecipe(text, request.harness));
  CQ_RETURN_IF_ERROR(RequireTree(request.tree));
  CQ_ASSIGN_OR_RETURN(
      Workshop shop,
      Workshop::Open(request.options, request.headers.parent_path() / "llvm"));
  std::optional<Git> git;
  PatchedFiles patched;
  if (!request.patches.empty()) {
    CQ_ASSIGN_OR_RETURN(git, Git::Open(request.options));
    CQ_ASSIGN_OR_RETURN(patched,
                        ApplyPatches(*git, request.tree, request.patches));
  }
  CQ_RETURN_IF_ERROR(RequireSources(request, patched, recipe));
  CQ_RETURN_IF_ERROR(FindTool("ld", "binutils").status());
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Tree> tree,
                      Tree::Prepare(shop, request.tree, recipe.options));

  CQ_ASSIGN_OR_RETURN(const std::vector<Unit> units,
                      ListUnits(request, *tree, recipe));
  std::vector<ChangedLine> changed;
  if (git) {
    CQ_ASSIGN_OR_RETURN(
        changed, FindChangedLines(*git, request.tree, recipe.sources, patched));
  }
  CQ_ASSIGN_OR_RETURN(const Objects objects,
                      CompileUnits(shop, *tree, patched, ProbesOf(changed),
                                   request.headers, units));
  CQ_ASSIGN_OR_RETURN(
      const Words uncompiled,
      UncompiledChanges(request.patches, patched, objects.patched_files_read));
  if (!uncompiled.empty()) {
    shop.Warn(
        "note: part of the patch is not checked: the harness does not "
        "compile " +
        absl::StrJoin(uncompiled, ", "));
  }
  CQ_ASSIGN_OR_RETURN(Image image, Link(shop, objects.bytes,
                                        {{tree->view().native() + "/", ""},
                                         {request.headers.native() + "/", ""},
                                         {units[0].source, request.harness}}));
  image.sources = recipe.sources;
  QuoteWarnings(request.tree, patched, image);
  if (git) {
    image.changed_lines =
        MarksOf(changed, objects.patched_files_read, image.symbols);
  }
  return image;
}

}  // namespace

absl::StatusOr<Image> BuildImage(const BuildRequest& request) {
  try {
    return BuildOrThrow(request);
  } catch (const fs::filesystem_error& error) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot use ", error.path1().native(), ": ", error.code().message()));
  }
}

}  // namespace cq::kernel
