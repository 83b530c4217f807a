#include "loader/loader.h"

#include <dlfcn.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/runtime/guard.h"
#include "core/runtime/instance.h"
#include "core/runtime/kit_model.h"

#define CQ_QUOTE(name) CQ_QUOTE_EXPANDED(name)
#define CQ_QUOTE_EXPANDED(name) #name

namespace cq {
namespace {

const char* ProfileName(Profile profile) {
  if (profile == Profile::kSymbolic) {
    return "symbolic";
  }
  return profile == Profile::kWide ? "wide" : "compact";
}

// The object stays loaded for good: causes and fields point at its strings.
absl::StatusOr<abi::Factory> Open(const std::filesystem::path& file) {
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
  void* const entry = dlsym(library, CQ_QUOTE(CQCHECK_ENTRY_POINT));
  if (entry == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(file.string(),
                     " has no CQCHECK_MODEL(), or was built for another "
                     "version of cqcheck"));
  }
  return reinterpret_cast<abi::Factory>(entry);
}

}  // namespace

std::filesystem::path ProgramFolder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

Loader::Loader() : Loader(ProgramFolder() / "models") {}

Loader::Loader(std::filesystem::path folder) : folder_(std::move(folder)) {}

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
  const std::vector<std::string> names = Names();
  if (std::ranges::count(names, name) == 0) {
    return UnknownName("model", name, names);
  }
  return NewKitModel(name, [folder = folder_, name](Profile profile) {
    return Open(folder / absl::StrCat(name, ".", ProfileName(profile), ".so"));
  });
}

}  // namespace cq
