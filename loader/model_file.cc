#include "loader/model_file.h"

#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {

namespace fs = std::filesystem;

absl::StatusOr<std::unique_ptr<ModelFile>> ModelFile::Open(
    const std::string& source, const fs::path& headers,
    CompileOptions options) {
  std::error_code ignored;
  if (fs::is_other(source, ignored)) {
    return absl::InvalidArgumentError(
        source + " is not a regular file, and a model is read more than once");
  }
  CQ_RETURN_IF_ERROR(ReadFile(source).status());
  CQ_ASSIGN_OR_RETURN(Compiler compiler, Compiler::Find(headers));
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Cache> cache, Cache::Open(options.cache));
  // The compiler would take these for an option and for a file of options.
  const bool ambiguous = source.starts_with('-') || source.starts_with('@');
  return std::unique_ptr<ModelFile>(
      new ModelFile(ambiguous ? "./" + source : source, std::move(compiler),
                    std::move(cache), std::move(options)));
}

ModelFile::ModelFile(std::string source, Compiler compiler,
                     std::unique_ptr<Cache> cache, CompileOptions options)
    : source_(std::move(source)),
      compiler_(std::move(compiler)),
      cache_(std::move(cache)),
      options_(std::move(options)) {}

// Caches any finished profile that was not needed, for the next run.
ModelFile::~ModelFile() {
  warned_ = true;
  for (auto& [profile, build] : builds_) {
    if (!build.object && build.compiling && build.compiling->Ended()) {
      Finish(profile).IgnoreError();
    }
  }
}

fs::path ModelFile::Scratch(Profile profile, const char* extension) const {
  return cache_->scratch() / absl::StrCat(ProfileName(profile), extension);
}

absl::StatusOr<std::string> ModelFile::OutputOf(Process& process) const {
  CQ_ASSIGN_OR_RETURN(Process::Outcome outcome,
                      process.Wait(options_.interrupted));
  if (!outcome.succeeded) {
    return CompileError(source_, outcome.output);
  }
  return std::move(outcome.output);
}

absl::Status ModelFile::StartGathering(Profile profile) {
  Build& build = builds_[profile];
  if (!build.gathering) {
    CQ_ASSIGN_OR_RETURN(
        build.gathering,
        Process::Start(compiler_.GatherCommand(profile, source_,
                                               Scratch(profile, ".text")),
                       Scratch(profile, ".gathered")));
  }
  return absl::OkStatus();
}

absl::Status ModelFile::FindKey(Profile profile) {
  Build& build = builds_[profile];
  if (!build.key.empty()) {
    return absl::OkStatus();
  }
  CQ_RETURN_IF_ERROR(StartGathering(profile));
  if (version_.empty()) {
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Process> asking,
                        Process::Start(compiler_.VersionCommand(),
                                       cache_->scratch() / "version"));
    CQ_ASSIGN_OR_RETURN(version_, OutputOf(*asking));
  }
  CQ_RETURN_IF_ERROR(OutputOf(*build.gathering).status());
  CQ_ASSIGN_OR_RETURN(const std::string text,
                      ReadFile(Scratch(profile, ".text")));
  build.key = DigestOf(version_ + compiler_.Identity(profile) + DigestOf(text));
  return absl::OkStatus();
}

absl::Status ModelFile::StartCompiling(Profile profile) {
  CQ_RETURN_IF_ERROR(FindKey(profile));
  Build& build = builds_[profile];
  if (!build.compiling && !cache_->Find(build.key)) {
    CQ_ASSIGN_OR_RETURN(build.compiling,
                        Process::Start(compiler_.BuildCommand(
                                           profile, Scratch(profile, ".text"),
                                           Scratch(profile, ".object")),
                                       Scratch(profile, ".compiled")));
  }
  return absl::OkStatus();
}

absl::StatusOr<fs::path> ModelFile::Finish(Profile profile) {
  Build& build = builds_[profile];
  while (!build.compiling) {
    CQ_RETURN_IF_ERROR(StartCompiling(profile));
    if (std::optional<fs::path> found = cache_->Find(build.key);
        found && !build.compiling) {
      return *std::move(found);
    }
  }
  if (options_.on_progress && !build.compiling->Ended()) {
    options_.on_progress("compiling " + source_);
  }
  CQ_ASSIGN_OR_RETURN(const std::string warnings, OutputOf(*build.compiling));
  if (!warnings.empty() && options_.on_warnings &&
      !std::exchange(warned_, true)) {
    options_.on_warnings(warnings);
  }
  CQ_ASSIGN_OR_RETURN(const std::string object,
                      ReadFile(Scratch(profile, ".object")));
  return cache_->Add(build.key, object);
}

absl::StatusOr<fs::path> ModelFile::Make(Profile profile) {
  CQ_RETURN_IF_ERROR(StartGathering(profile));
  CQ_RETURN_IF_ERROR(StartGathering(Profile::kWide));
  CQ_RETURN_IF_ERROR(StartCompiling(profile));
  if (builds_[profile].compiling && std::thread::hardware_concurrency() > 1) {
    // An error here is reported later, if the wide profile is needed.
    StartCompiling(Profile::kWide).IgnoreError();
  }
  return Finish(profile);
}

absl::StatusOr<fs::path> ModelFile::Object(Profile profile) {
  const std::lock_guard lock(mutex_);
  Build& build = builds_[profile];
  if (!build.object) {
    build.object = Make(profile);
  }
  return *build.object;
}

}  // namespace cq
