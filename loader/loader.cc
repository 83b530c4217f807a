#include "loader/loader.h"

#include <dlfcn.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/model_path.h"
#include "core/runtime/guard.h"
#include "core/runtime/instance.h"
#include "core/runtime/kit_model.h"
#include "loader/statics.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// The object stays loaded for good: causes and fields point at its strings.
absl::StatusOr<abi::Factory> Open(const std::filesystem::path& file,
                                  const std::string& name) {
  // Loading runs the constructors of the model's static objects.
  void* library = nullptr;
  const absl::Status status =
      Guarded([&] { library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); });
  if (!status.ok()) {
    return BrokenModel(absl::StrCat(status.message(), " while it was loaded"));
  }
  if (library == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot load the model: ", dlerror()));
  }
  void* const entry = dlsym(library, CQCHECK_QUOTE(CQCHECK_ENTRY_POINT));
  if (entry == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(name,
                     " has no CQCHECK_MODEL(), or was built for another "
                     "version of cqcheck"));
  }
  CQ_RETURN_IF_ERROR(WatchStatics(file, library));
  return reinterpret_cast<abi::Factory>(entry);
}

}  // namespace

std::filesystem::path ProgramFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

Loader::Loader(CompileOptions options)
    : Loader(ProgramFolder() / "models", std::move(options)) {}

Loader::Loader(std::filesystem::path folder, CompileOptions options)
    : folder_(std::move(folder)), options_(std::move(options)) {}

std::vector<std::string> Loader::Names() const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder_, ignored)) {
    const std::filesystem::path stem = entry.path().stem();
    if (entry.path().extension() == ".so" && stem.extension() == ".compact") {
      names.push_back(stem.stem().string());
    }
  }
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<std::unique_ptr<Model>> Loader::Load(
    const std::string& name) const {
  if (IsModelFile(name)) {
    return LoadFile(name);
  }
  const std::vector<std::string> names = Names();
  if (std::ranges::count(names, name) == 0) {
    std::error_code ignored;
    return absl::InvalidArgumentError(absl::StrCat(
        UnknownName("model", name, names).message(),
        std::filesystem::exists(name + ".cc", ignored)
            ? "; for your own model, name its file, " + name + ".cc"
            : ""));
  }
  return NewKitModel(
      name,
      [folder = folder_, name](Profile profile) {
        return Open(
            folder / absl::StrCat(name, ".", ProfileName(profile), ".so"),
            name);
      },
      /*tested=*/true);
}

absl::StatusOr<std::unique_ptr<Model>> Loader::LoadFile(
    const std::string& source) const {
  std::shared_ptr<ModelFile>& file = files_[source];
  if (file == nullptr) {
    CQ_ASSIGN_OR_RETURN(file, ModelFile::Open(source, headers(), options_));
  }
  return NewKitModel(
      source, [file, source](Profile profile) -> absl::StatusOr<abi::Factory> {
        CQ_ASSIGN_OR_RETURN(const std::filesystem::path object,
                            file->Object(profile));
        return Open(object, source);
      });
}

}  // namespace cq
