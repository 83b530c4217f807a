#include "kernel/compile/objects.h"

#include <algorithm>
#include <list>
#include <memory>
#include <thread>
#include <unordered_map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "kernel/patches/overlay.h"
#include "nlohmann/json.hpp"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

// Every function calls __fentry__, even one that is marked notrace, and says
// how large its frame is.
constexpr char kUnitFlags[] =
    "-pg -mfentry -D__no_instrument_function__=__unused__ -fstack-size-section "
    "-falign-functions=16 -ffunction-sections -fdata-sections "
    "-g -gno-column-info -gdwarf-4 -ferror-limit=3 -Qunused-arguments "
    "-DKBUILD_MODNAME=\"driver\" -DKBUILD_BASENAME=\"driver\" "
    "-DKBUILD_MODFILE=\"driver\" -D__KBUILD_MODNAME=kmod_driver";
// The tree's files are optimised as for KCSAN, which adds no access that the
// source lacks. KCSAN's hooks are off, since our plugin adds its own. Code is
// not merged across branches, because it would lose its line number. The plugin
// treats the zeros that fill new variables as uninitialised.
constexpr char kTreeFlags[] =
    "-w -ftrivial-auto-var-init=zero -fsanitize=thread -mllvm "
    "-tsan-instrument-memory-accesses=0 "
    "-mllvm -tsan-instrument-atomics=0 -mllvm -tsan-instrument-memintrinsics=0 "
    "-mllvm -tsan-instrument-func-entry-exit=0 -mllvm -enable-tail-merge=0 "
    "-mllvm -simplifycfg-sink-common=0 -mllvm -simplifycfg-hoist-common=0";
constexpr char kHarnessFlags[] =
    "-Wno-gnu -Wno-pointer-sign -Wno-address-of-packed-member "
    "-Wno-initializer-overrides -Wno-enum-compare-conditional "
    "-Wno-microsoft-anon-tag -Werror=incompatible-pointer-types";

void AppendFlags(Words& words, const char* flags) {
  for (const absl::string_view flag : absl::StrSplit(flags, ' ')) {
    words.emplace_back(flag);
  }
}

// The files after the colon of a rule for make.
Words Prerequisites(const std::string& rule) {
  const std::string list = absl::StrReplaceAll(
      rule.substr(rule.find(':') + 1),
      {{"\\\n", "\n"}, {"\\ ", " "}, {" ", "\n"}, {"\\#", "#"}, {"$$", "$"}});
  return absl::StrSplit(list, '\n', absl::SkipEmpty());
}

class UnitCompiler {
 public:
  UnitCompiler(BuildTools& tools, const Tree& tree, const PatchedFiles& patched,
               const Probes& probes, fs::path headers)
      : tools_(tools),
        tree_(tree),
        overlay_(patched, tree.view()),
        probes_(probes),
        headers_(std::move(headers)) {}

  absl::StatusOr<Objects> Compile(const std::vector<Unit>& units) {
    objects_.bytes.resize(units.size());
    const nlohmann::json probes = {{"tree", tree_.view()}, {"files", probes_}};
    CQ_RETURN_IF_ERROR(WriteFileAtomically(
        ProbesFile(),
        probes.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
        Sync::kLater));
    for (size_t index = 0; index < units.size(); ++index) {
      Job job{.unit = &units[index],
              .bytes = &objects_.bytes[index],
              .object = tools_.scratch() / absl::StrCat(index, ".o")};
      if (!Recall(job)) {
        CQ_RETURN_IF_ERROR(WaitUntilFewerThan(
            tools_.options().jobs > 0
                ? tools_.options().jobs
                : std::max(std::thread::hardware_concurrency(), 1U)));
        CQ_RETURN_IF_ERROR(Start(running_.emplace_back(std::move(job))));
      }
    }
    CQ_RETURN_IF_ERROR(WaitUntilFewerThan(1));
    return std::move(objects_);
  }

 private:
  struct Job {
    const Unit* unit = nullptr;
    std::string* bytes = nullptr;
    std::string object;
    std::unique_ptr<Process> process;
    size_t overlay_size = 0;  // When it started.
  };

  struct Input {
    fs::path path;     // Where the compiler really finds it.
    std::string file;  // Its path within the tree, if it is there.
    std::string key;   // Everything about it that affects an object.
  };

  std::string ProbesFile() const { return tools_.scratch() / "probes.json"; }

  Words Command(const Unit& unit) const {
    Words words = {tools_.compiler()};
    if (unit.source.extension() != ".S") {
      words.insert(words.end(), {"-I", headers_ / "kernel/guest/include"});
      words.insert(words.end(), tree_.flags().begin(), tree_.flags().end());
      AppendFlags(words, kUnitFlags);
      AppendFlags(words, unit.kind == Unit::Kind::kTree      ? kTreeFlags
                         : unit.kind == Unit::Kind::kHarness ? kHarnessFlags
                                                             : "-w");
    }
    words.insert(words.end(), unit.flags.begin(), unit.flags.end());
    words.insert(words.end(), {"-iquote", headers_, "-iquote", tree_.view(),
                               "-I", unit.source.parent_path(), "-c"});
    // A file that a patch creates is only in the overlay, where clang looks for
    // headers but not for its input.
    if (unit.kind == Unit::Kind::kTree && !fs::exists(unit.source)) {
      AppendFlags(words, "-x c /dev/null -include");
    }
    words.push_back(unit.source);
    return words;
  }

  std::string CommandKey(const Unit& unit) const {
    return DigestOf(absl::StrCat(tools_.tools_version(),
                                 absl::StrJoin(Command(unit), "\n")));
  }

  // `name` is as the compiler gives it.
  const Input& InputNamed(const std::string& name) {
    const auto [entry, added] = inputs_.try_emplace(name);
    Input& input = entry->second;
    if (!added) {
      return input;
    }
    input.path = tree_.out() / name;
    const std::string plain = input.path.lexically_normal();
    const std::string view = tree_.view() / "";
    if (const Overlay::Entry* patched = overlay_.Resolve(input.path)) {
      input.file = patched->first;
      input.path = patched->second.copy;
    } else if (plain.starts_with(view)) {
      input.file = plain.substr(view.size());
    }
    const absl::StatusOr<std::string> contents = ReadFile(input.path);
    input.key =
        absl::StrCat(name, contents.ok() ? DigestOf(*contents) : "missing",
                     absl::StrJoin(overlay_.NamesakesOf(name), "\n"));
    // Match on the base name, since a file can be read by several paths.
    for (const auto& [file, probes] : probes_) {
      if (plain.ends_with("/" + file.substr(file.rfind('/') + 1))) {
        absl::StrAppend(&input.key, file, absl::StrJoin(probes, " "));
      }
    }
    return input;
  }

  std::string ContentKey(const Unit& unit, const Words& inputs) {
    std::string text = CommandKey(unit);
    for (const std::string& input : inputs) {
      text += InputNamed(input).key;
    }
    return DigestOf(text);
  }

  void NoteRead(const Words& inputs) {
    for (const std::string& name : inputs) {
      if (const std::string& file = InputNamed(name).file; !file.empty()) {
        objects_.files_read.insert(file);
      }
    }
  }

  bool Recall(const Job& job) {
    const std::optional<std::string> rule =
        tools_.Recall(CommandKey(*job.unit));
    if (!rule) {
      return false;
    }
    const Words inputs = Prerequisites(*rule);
    std::optional<std::string> object =
        tools_.Recall(ContentKey(*job.unit, inputs));
    if (!object) {
      return false;
    }
    *job.bytes = *std::move(object);
    NoteRead(inputs);
    return true;
  }

  absl::Status Start(Job& job) {
    tools_.ShowProgress("compiling " + job.unit->name);
    Words words = Command(*job.unit);
    words.insert(words.end(), {"-o", job.object, "-MD", "-MT", "object", "-MF",
                               job.object + ".d"});
    if (job.unit->source.extension() != ".S") {
      // -fplugin is needed only so that the plugin can take options.
      words.insert(words.end(), {"-fplugin=" + tools_.plugin(),
                                 "-fpass-plugin=" + tools_.plugin(), "-mllvm",
                                 "-cq-probes=" + ProbesFile()});
    }
    job.overlay_size = overlay_.size();
    if (overlay_.size() > 0) {
      const std::string yaml = job.object + ".yaml";
      CQ_RETURN_IF_ERROR(
          WriteFileAtomically(yaml, overlay_.Yaml(), Sync::kLater));
      words.insert(words.end(), {"-ivfsoverlay", yaml});
    }
    CQ_ASSIGN_OR_RETURN(job.process, tools_.Start(std::move(words)));
    return absl::OkStatus();
  }

  absl::Status WaitUntilFewerThan(size_t limit) {
    while (running_.size() >= limit) {
      const std::atomic<bool>* interrupted = tools_.options().interrupted;
      const auto job = std::ranges::find_if(running_, [&](const Job& other) {
        return other.process->Ended() ||
               (interrupted != nullptr && *interrupted);
      });
      if (job == running_.end()) {
        absl::SleepFor(absl::Milliseconds(5));
      } else {
        CQ_RETURN_IF_ERROR(Finish(*job));
        if (job->process == nullptr) {
          running_.erase(job);
        }
      }
    }
    return absl::OkStatus();
  }

  // Messages name the tree's files as a patch does.
  std::string Plain(absl::string_view text) const {
    return absl::StrReplaceAll(text, {{tree_.view().native() + "/", ""}});
  }

  absl::Status AwaitCompiler(const Job& job) {
    const absl::StatusOr<std::string> output = tools_.Finish(
        *job.process, job.unit->name + " does not compile" +
                          (job.unit->kind == Unit::Kind::kPrimitive
                               ? " against this tree, which is "
                                 "therefore not supported; Linux "
                                 "6.1, 6.12 and 7.3 are"
                               : ""));
    if (!output.ok()) {
      return {output.status().code(), Plain(output.status().message())};
    }
    if (!output->empty()) {
      tools_.Warn(Plain(*output));
    }
    return absl::OkStatus();
  }

  // Leaves the job with no process, unless it has to run again.
  absl::Status Finish(Job& job) {
    CQ_RETURN_IF_ERROR(AwaitCompiler(job));
    job.process = nullptr;
    CQ_ASSIGN_OR_RETURN(*job.bytes, ReadFile(job.object));
    CQ_ASSIGN_OR_RETURN(const std::string rule, ReadFile(job.object + ".d"));
    const Words inputs = Prerequisites(rule);
    const std::string key = ContentKey(*job.unit, inputs);
    // The compiler may have read an unpatched file, by a name that the overlay
    // lacked.
    if (overlay_.size() != job.overlay_size) {
      return Start(job);
    }
    NoteRead(inputs);
    // If a file was saved during the build, it is not known which version was
    // compiled, so the object is not cached.
    if (std::ranges::any_of(inputs, [&](const std::string& input) {
          std::error_code ignored;
          const auto saved =
              fs::last_write_time(InputNamed(input).path, ignored);
          return saved > start_ && saved <= fs::file_time_type::clock::now();
        })) {
      return absl::OkStatus();
    }
    CQ_RETURN_IF_ERROR(tools_.Remember(key, *job.bytes));
    return tools_.Remember(CommandKey(*job.unit), rule);
  }

  BuildTools& tools_;
  const Tree& tree_;
  Overlay overlay_;
  const Probes& probes_;
  const fs::path headers_;
  const fs::file_time_type start_ = fs::file_time_type::clock::now();
  std::unordered_map<std::string, Input> inputs_;
  std::list<Job> running_;
  Objects objects_;
};

}  // namespace

absl::StatusOr<Objects> CompileUnits(BuildTools& tools, const Tree& tree,
                                     const PatchedFiles& patched,
                                     const Probes& probes,
                                     const fs::path& headers,
                                     const std::vector<Unit>& units) {
  return UnitCompiler(tools, tree, patched, probes, headers).Compile(units);
}

}  // namespace cq::kernel
