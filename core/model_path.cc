#include "core/model_path.h"

#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

namespace cq {
namespace {

namespace fs = std::filesystem;

fs::path RealFolder(const fs::path& folder) {
  std::error_code ignored;
  // Adding a name and removing it again strips any trailing slash.
  return fs::weakly_canonical(fs::absolute(folder / "-", ignored), ignored)
      .parent_path();
}

// A link to a model keeps its own name.
fs::path RealFile(const fs::path& file) {
  return RealFolder(file.parent_path()) / file.filename();
}

// A model is code that we run, so ignore another user's file in a
// world-writable folder such as /tmp.
bool Holds(const fs::path& folder, const std::string& stored) {
  struct stat file{};
  struct stat around{};
  return stat((folder / stored).c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
         stat(folder.c_str(), &around) == 0 &&
         ((around.st_mode & S_IWOTH) == 0 || file.st_uid == geteuid() ||
          file.st_uid == around.st_uid);
}

}  // namespace

bool IsModelFile(const std::string& model) {
  return model.find_first_of("./") != std::string::npos;
}

bool IsUnder(const fs::path& file, const fs::path& folder) {
  const fs::path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

std::string AsModelPath(const fs::path& path) {
  return IsModelFile(path) ? path.native() : "./" + path.native();
}

bool SameModel(const std::string& left, const std::string& right) {
  std::error_code ignored;
  return left == right || (IsModelFile(left) && IsModelFile(right) &&
                           fs::equivalent(left, right, ignored));
}

std::string ModelAsStored(const std::string& model, const fs::path& folder) {
  if (!IsModelFile(model)) {
    return model;
  }
  const fs::path file = RealFile(model);
  const fs::path start = RealFolder(folder);
  fs::path shared = start;
  while (shared.has_relative_path() && !IsUnder(file, shared)) {
    shared = shared.parent_path();
  }
  if (!shared.has_relative_path()) {
    return file;
  }
  std::string stored = AsModelPath(file.lexically_relative(shared));
  // A nearer folder may have another file of that name.
  return SameModel(ModelAsFound(stored, start), model)
             ? stored
             : AsModelPath(file.lexically_relative(start));
}

std::string ModelAsFound(const std::string& stored, const fs::path& folder) {
  if (!IsModelFile(stored)) {
    return stored;
  }
  for (fs::path around = RealFolder(folder); around.has_relative_path();
       around = around.parent_path()) {
    if (Holds(around, stored)) {
      const fs::path file = RealFile(around / stored);
      const fs::path here = RealFolder(".");
      return AsModelPath(IsUnder(file, here) ? file.lexically_relative(here)
                                             : file);
    }
  }
  return stored;
}

}  // namespace cq
