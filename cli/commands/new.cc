// cqcheck new NAME [--from MODEL] [--kernel DIR]: writes a model or a harness
// to edit.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "cli/command.h"
#include "loader/loader.h"
#include "loader/starter.h"
#include "support/files.h"

namespace cq {
namespace {

absl::Status WriteNewFile(const std::string& path, const std::string& text) {
  // Create the file exclusively first, so that the write replaces no other.
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    return absl::InvalidArgumentError(
        errno == EEXIST ? path + " exists already; choose another name"
                        : "cannot write " + path + ": " +
                              std::generic_category().message(errno));
  }
  close(descriptor);
  absl::Status status = WriteFileAtomically(path, text);
  if (!status.ok()) {
    unlink(path.c_str());
  }
  return status;
}

class NewModelCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("NAME", "The model is written to NAME.cc", name_);
    arguments.Value("--from", "MODEL", "Copy this built-in model", from_,
                    ParseText);
    arguments.Value("--kernel", "DIR",
                    "Write NAME.c, a harness for this kernel source tree",
                    tree_, ParseText);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    if (!session.options().out.empty()) {
      return absl::InvalidArgumentError(
          "new takes no --out; to write elsewhere, give DIR/NAME");
    }
    const std::filesystem::path last = std::filesystem::path(name_).filename();
    if (last.empty() || last == "." || last == "..") {
      return absl::InvalidArgumentError(name_ + " names a folder, not a model");
    }
    const std::string extension = tree_.empty() ? ".cc" : ".c";
    const std::string file =
        name_.ends_with(extension) ? name_ : name_ + extension;
    CQ_ASSIGN_OR_RETURN(
        const std::string text,
        tree_.empty() ? Text()
                      : session.harnesses().StarterText(
                            std::filesystem::path(file).stem(), from_, tree_));
    CQ_RETURN_IF_ERROR(WriteNewFile(file, text));
    return ReportOf(session.NewPage(), NewFile{file, tree_});
  }

 private:
  absl::StatusOr<std::string> Text() const {
    const Loader loader;
    if (from_.empty()) {
      return TemplateText(loader.headers());
    }
    const std::vector<std::string> names = loader.Names();
    if (std::ranges::count(names, from_) == 0) {
      return UnknownName("built-in model", from_, names);
    }
    return BuiltInText(loader.headers(), from_);
  }

  std::string name_;
  std::string from_;
  std::string tree_;
};

}  // namespace

std::unique_ptr<Command> NewNewCommand() {
  return std::make_unique<NewModelCommand>();
}

}  // namespace cq
