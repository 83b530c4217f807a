// For tests: runs a script that has the commands of mails.bash.

#ifndef CQCHECK_KERNEL_TESTING_SHELL_H_
#define CQCHECK_KERNEL_TESTING_SHELL_H_

#include <string>

#include "support/process.h"
#include "support/scratch_folder.h"

namespace cq::kernel {

inline Process::Outcome RunWithMails(const ScratchFolder& folder,
                                     const std::string& script) {
  return Process::Start(
             {FindProgram("bash").value(), "-ec",
              R"(source "$1"; cd "$2"; )" + script, "bash",
              std::string(CQCHECK_SOURCE_DIR) + "/kernel/testing/mails.bash",
              folder.path()},
             folder / "log")
      .value()
      ->Wait(nullptr)
      .value();
}

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TESTING_SHELL_H_
