#include "kernel/compile/sources.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "kernel/changes/definitions.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

// The words of each line of a Makefile.
std::vector<std::vector<std::string>> StatementsOf(const std::string& text) {
  const std::string joined = absl::StrReplaceAll(text, {{"\\\n", " "}});
  std::vector<std::vector<std::string>> statements;
  for (const absl::string_view line : absl::StrSplit(joined, '\n')) {
    statements.push_back(absl::StrSplit(line.substr(0, line.find('#')),
                                        absl::ByAnyChar(" \t"),
                                        absl::SkipEmpty()));
  }
  return statements;
}

std::string ObjectOf(const fs::path& source) {
  return source.stem().native() + ".o";
}

bool IsInMakefile(const fs::path& source, const Revisions& revisions,
                  int revision) {
  return std::ranges::any_of(
      StatementsOf(revisions.Text(source.parent_path() / "Makefile", revision)),
      [&](const std::vector<std::string>& words) {
        return std::ranges::count(words, ObjectOf(source)) > 0;
      });
}

}  // namespace

absl::Status FollowSources(const fs::path& harness, const Revisions& revisions,
                           int revision, Recipe& recipe) {
  for (const std::string& listed : std::exchange(recipe.sources, {})) {
    const std::string source = revisions.Has(listed, revision)
                                   ? listed
                                   : revisions.NameAfter(listed, 0, revision);
    if (source != listed) {
      recipe.deleted.insert(listed);
      if (recipe.externs.contains(listed)) {
        recipe.externs[source] = recipe.externs[listed];
      }
    }
    if (revisions.Has(source, revision)) {
      recipe.sources.push_back(source);
    } else if (revisions.Has(listed, 0)) {
      recipe.deleted.insert(listed);
    } else if (!recipe.optional.contains(listed)) {
      return absl::InvalidArgumentError(
          absl::StrCat(revisions.root.native(), " has no ", listed,
                       "\nUse a tree that has it, or copy ", harness.native(),
                       " and change its 'cqcheck-source:' lines."));
    }
  }
  if (recipe.sources.empty() && !recipe.deleted.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(revisions.root.native(), " has no ",
                     *recipe.deleted.begin(), " once it is patched"));
  }
  return absl::OkStatus();
}

std::vector<std::string> NewSources(const Revisions& revisions, int revision,
                                    const Recipe& recipe) {
  std::set<fs::path> folders;
  for (const fs::path source : recipe.sources) {
    folders.insert(source.parent_path());
  }
  for (const fs::path source : recipe.deleted) {
    folders.insert(source.parent_path());
  }
  std::vector<std::string> files;
  for (const fs::path file : revisions.Changed(0, revision)) {
    if (file.extension() == ".c" && !revisions.Has(file, 0) &&
        folders.contains(file.parent_path()) &&
        std::ranges::count(recipe.sources, file.native()) == 0 &&
        IsInMakefile(file, revisions, revision)) {
      files.push_back(file);
    }
  }
  return files;
}

bool AddNewSources(const Revisions& revisions, int revision,
                   const std::vector<std::string>& undefined, Recipe& recipe) {
  const size_t count = recipe.sources.size();
  for (const fs::path file : NewSources(revisions, revision, recipe)) {
    // The harness may call a static function that has moved here.
    std::vector<std::string> externs;
    for (const auto& [source, names] : recipe.externs) {
      if (fs::path(source).parent_path() == file.parent_path()) {
        externs.insert(externs.end(), names.begin(), names.end());
      }
    }
    const std::string text = revisions.Text(file, revision);
    const std::vector<absl::string_view> defined = NamesDefinedIn(text);
    if (std::ranges::any_of(undefined, [&](const std::string& name) {
          return std::ranges::count(defined, name) > 0 ||
                 (std::ranges::count(externs, name) > 0 &&
                  absl::StrContains(text, name));
        })) {
      recipe.sources.push_back(file);
      if (!externs.empty()) {
        recipe.externs[file] = std::move(externs);
      }
    }
  }
  return recipe.sources.size() > count;
}

bool OnlyListsSources(const std::string& name, const Revisions& revisions,
                      int from, int to, const std::set<std::string>& sources) {
  const fs::path path = name;
  if (path.filename() != "Makefile") {
    return false;
  }
  // The Makefile's statements, less the objects of files that only `revision`
  // has.
  const auto rest = [&](int revision, int other) {
    auto statements = StatementsOf(revisions.Text(name, revision));
    for (std::vector<std::string>& words : statements) {
      const size_t erased = std::erase_if(words, [&](const std::string& word) {
        const std::string source =
            (path.parent_path() / word).replace_extension(".c");
        return word.ends_with(".o") && sources.contains(source) &&
               revisions.Has(source, revision) && !revisions.Has(source, other);
      });
      if (erased > 0 && words.size() == 2 && words[1] == "+=" &&
          !absl::StrContains(words[0], '$')) {
        words.clear();
      }
    }
    std::erase(statements, std::vector<std::string>());
    return statements;
  };
  return rest(from, to) == rest(to, from);
}

}  // namespace cq::kernel
