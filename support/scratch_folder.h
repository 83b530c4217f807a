// For tests: a new, empty folder that goes away with this object.

#ifndef CQCHECK_SUPPORT_SCRATCH_FOLDER_H_
#define CQCHECK_SUPPORT_SCRATCH_FOLDER_H_

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace cq {

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name =
        std::filesystem::temp_directory_path() / "cqcheck-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), name);
    }
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const {
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace cq

#endif  // CQCHECK_SUPPORT_SCRATCH_FOLDER_H_
