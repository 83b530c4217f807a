#include "kernel/compile/build.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernel/changes/deleted_branches.h"
#include "kernel/compile/link.h"
#include "kernel/compile/objects.h"
#include "kernel/compile/sources.h"
#include "kernel/compile/warnings.h"
#include "kernel/patches/renames.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGuestUnits[] = {
    "kernel/guest/consumer.c", "kernel/guest/primitives/all.c",
    "kernel/guest/subsystems/all.c", "kernel/guest/entry.S"};

// The harness comes first. It reads the headers of all the tree's files.
absl::StatusOr<std::vector<Unit>> ListUnits(const BuildRequest& request,
                                            const Revisions& revisions,
                                            const Tree& tree,
                                            const Recipe& recipe) {
  std::vector<Unit> units = {{Unit::Kind::kHarness,
                              fs::absolute(request.harness).lexically_normal(),
                              request.harness.filename()}};
  for (const std::string& source : recipe.sources) {
    const fs::path path = tree.view() / source;
    CQ_ASSIGN_OR_RETURN(Words flags, ShrinkFlags(tree, recipe.shrunk, source));
    for (const std::string& folder : IncludeFolders(revisions.Text(
             fs::path(source).parent_path() / "Makefile", request.revision))) {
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

absl::StatusOr<BuiltImage> BuildRecipe(PatchedTree& patched_tree,
                                       const BuildRequest& request,
                                       const Recipe& recipe,
                                       const PatchedFiles& renamed,
                                       BuildTools& tools, const Tree& tree) {
  const Revisions& revisions = patched_tree.revisions();
  PatchedFiles patched = revisions.Files(request.revision);
  patched.insert(renamed.begin(), renamed.end());
  CQ_ASSIGN_OR_RETURN(const std::vector<Unit> units,
                      ListUnits(request, revisions, tree, recipe));
  std::vector<ChangedLine> changed;
  if (request.marked_against > request.revision) {
    CQ_ASSIGN_OR_RETURN(Git * git, patched_tree.git());
    CQ_ASSIGN_OR_RETURN(changed,
                        FindDeletedBranches(*git, revisions, request.revision,
                                            *request.marked_against));
  } else if (request.marked_against) {
    CQ_ASSIGN_OR_RETURN(Git * git, patched_tree.git());
    CQ_ASSIGN_OR_RETURN(
        changed, FindChangedLines(
                     *git, revisions.root, recipe.sources,
                     revisions.Edits(*request.marked_against, request.revision),
                     patched));
  }
  CQ_ASSIGN_OR_RETURN(Objects objects,
                      CompileUnits(tools, tree, patched, ProbesOf(changed),
                                   request.headers, units));
  CQ_ASSIGN_OR_RETURN(Image image, Link(tools, objects.bytes,
                                        {{tree.view().native() + "/", ""},
                                         {request.headers.native() + "/", ""},
                                         {units[0].source, request.harness}}));
  image.sources = recipe.sources;
  QuoteWarnings(revisions.root, patched, image);
  if (request.marked_against) {
    image.changed_lines = MarksOf(changed, objects.files_read, image.symbols);
  }
  objects.files_read.insert(recipe.deleted.begin(), recipe.deleted.end());
  return BuiltImage{std::make_shared<const Image>(std::move(image)),
                    std::move(objects.files_read)};
}

// The recipe names functions and constants too.
absl::StatusOr<PatchedFiles> RenameInHarness(PatchedTree& patched_tree,
                                             const BuildRequest& request,
                                             Recipe& recipe) {
  if (request.revision == 0) {
    return PatchedFiles();
  }
  const Revisions& revisions = patched_tree.revisions();
  const Words units = UnitsOf(request.harness, recipe, request.headers);
  CQ_ASSIGN_OR_RETURN(Git * git, patched_tree.git());
  CQ_ASSIGN_OR_RETURN(
      PatchedFiles renamed,
      FollowRenames(*git, revisions, request.revision, request.headers, units));
  if (const auto harness = renamed.find(units[0]); harness != renamed.end()) {
    CQ_ASSIGN_OR_RETURN(recipe, ReadRecipe(harness->second.copy));
    CQ_RETURN_IF_ERROR(
        FollowSources(request.harness, revisions, request.revision, recipe));
  }
  return renamed;
}

absl::StatusOr<BuiltImage> BuildOrThrow(PatchedTree& patched_tree,
                                        const BuildRequest& request) {
  const Revisions& revisions = patched_tree.revisions();
  CQ_ASSIGN_OR_RETURN(Recipe recipe, ReadRecipe(request.harness));
  CQ_ASSIGN_OR_RETURN(BuildTools tools,
                      BuildTools::Open(request.options,
                                       request.headers.parent_path() / "llvm"));
  CQ_RETURN_IF_ERROR(
      FollowSources(request.harness, revisions, request.revision, recipe));
  CQ_ASSIGN_OR_RETURN(const PatchedFiles renamed,
                      RenameInHarness(patched_tree, request, recipe));
  CQ_RETURN_IF_ERROR(FindTool("ld", "binutils").status());
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Tree> tree,
                      Tree::Prepare(tools, revisions.root, recipe.options));
  for (;;) {
    CQ_ASSIGN_OR_RETURN(
        BuiltImage built,
        BuildRecipe(patched_tree, request, recipe, renamed, tools, *tree));
    if (!AddNewSources(revisions, request.revision, built.image->unmodelled,
                       recipe)) {
      return built;
    }
  }
}

}  // namespace

Words UnitsOf(const fs::path& harness, const Recipe& recipe,
              const fs::path& headers) {
  Words units = {fs::absolute(harness).lexically_normal()};
  units.insert(units.end(), recipe.sources.begin(), recipe.sources.end());
  for (const char* unit : kGuestUnits) {
    units.push_back(fs::absolute(headers / unit));
  }
  for (const auto& [header, constants] : recipe.shrunk) {
    units.push_back(header);
  }
  return units;
}

absl::StatusOr<BuiltImage> BuildImage(PatchedTree& tree,
                                      const BuildRequest& request) {
  try {
    return BuildOrThrow(tree, request);
  } catch (const fs::filesystem_error& error) {
    return CannotUse(error);
  }
}

}  // namespace cq::kernel
