// Follows #include lines as text, which is far quicker than compiling and needs
// no configured tree. It follows every branch of an #if and every file that a
// name could mean, so it finds all that the compiler reads, and some more.

#ifndef CQCHECK_KERNEL_COMPILE_INCLUDES_H_
#define CQCHECK_KERNEL_COMPILE_INCLUDES_H_

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernel/patches/revisions.h"

namespace cq::kernel {

// Of the tree's files, by their paths within it.
struct FilesRead {
  std::set<std::string> surely;  // With no #if on the way.
  std::set<std::string> perhaps;
};

class IncludeScanner {
 public:
  // `headers` is the folder that holds kernel/guest/.
  IncludeScanner(const Revisions& revisions, int revision,
                 const std::filesystem::path& headers);

  // `units` are absolute, or paths within the tree.
  FilesRead Scan(const std::vector<std::string>& units);

 private:
  struct Include {
    std::string name;
    bool is_conditional = false;
  };

  const std::vector<Include>& IncludesOf(const std::string& file);
  const std::string& Find(const std::string& path);

  const Revisions& revisions_;
  const int revision_;
  const std::string headers_;
  std::map<std::string, std::vector<Include>> includes_;
  std::map<std::string, std::string> found_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_INCLUDES_H_
