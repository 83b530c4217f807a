#include "kernel/compile/tree.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

// The number is the version of the folders' layout.
constexpr char kTrees[] = "kernels-1";
constexpr std::chrono::days kForgottenAfter{30};

// KCSAN makes atomics call a hook, and DEBUG_SPINLOCK makes locks calls.
// DEBUG_ATOMIC_SLEEP keeps the preemption count and might_sleep().
constexpr char kUsualOptions[] =
    "64BIT SMP BUG PRINTK NET INET PCI NETDEVICES ETHERNET NET_VENDOR_MELLANOX "
    "MLX5_CORE INFINIBAND INFINIBAND_USER_ACCESS MLX5_INFINIBAND LIBCRC32C "
    "RDMA_SIW RDMA_RXE DEBUG_KERNEL DEBUG_SPINLOCK UNWINDER_FRAME_POINTER "
    "KCSAN DEBUG_ATOMIC_SLEEP SPARSEMEM_VMEMMAP PCI_MSI";
constexpr const char* kVitalOptions[] = {"BUG", "DEBUG_SPINLOCK", "KCSAN",
                                         "FRAME_POINTER", "DEBUG_ATOMIC_SLEEP"};

constexpr std::array<std::string_view, 3> kBuildProducts = {
    "include/config", "include/generated", "arch/x86/include/generated"};

// These and the Kconfig files decide the generated headers and the flags.
constexpr const char* kBuildInputs[] = {"Makefile",
                                        "arch/x86/Makefile",
                                        "scripts/Makefile.lib",
                                        "kernel/bounds.c",
                                        "arch/x86/include/asm/Kbuild",
                                        "include/asm-generic/Kbuild"};

void MakeView(const fs::path& root, const fs::path& view,
              const std::string& folder) {
  fs::create_directories(view / folder);
  for (const fs::directory_entry& entry :
       fs::directory_iterator(root / folder)) {
    const std::string name = entry.path().filename();
    const std::string path = folder + name;
    const auto is_inside = [&](std::string_view product) {
      return product.starts_with(path + "/");
    };
    if (std::ranges::any_of(kBuildProducts, is_inside)) {
      MakeView(root, view, path + "/");
    } else if (!name.starts_with(".") &&
               std::ranges::count(kBuildProducts, path) == 0) {
      fs::create_symlink(entry.path(), view / path);
    }
  }
}

void ForgetOldTrees(const fs::path& trees) {
  const auto long_ago = fs::file_time_type::clock::now() - kForgottenAfter;
  std::error_code error;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(trees, error)) {
    if (entry.last_write_time(error) < long_ago && !error) {
      fs::remove_all(entry.path(), error);
    }
  }
}

// The cache may not be writable.
fs::path FolderForTrees(const BuildTools& tools) {
  fs::path wanted = tools.options().cache / kTrees;
  std::error_code error;
  if (!tools.options().cache.empty()) {
    fs::create_directories(wanted, error);
    if (access(wanted.c_str(), W_OK) == 0) {
      return wanted;
    }
  }
  return tools.scratch() / kTrees;
}

std::string MakeVariable(const std::string& makefile, const std::string& name) {
  for (absl::string_view line : absl::StrSplit(makefile, '\n')) {
    if (absl::ConsumePrefix(&line, name + " = ")) {
      return std::string(line);
    }
  }
  return "";
}

bool IsLeftOut(const std::string& flag) {
  constexpr const char* kPrefixes[] = {
      "-W",       "-g",         "-DKBUILD_",         "-D__KBUILD_",
      "-mcmodel", "-fsanitize", "-falign-functions", "-mllvm",
      "-tsan-"};
  return std::ranges::any_of(
      kPrefixes, [&](const char* prefix) { return flag.starts_with(prefix); });
}

}  // namespace

KernelVersion VersionIn(const std::string& makefile) {
  int major = 0;
  int minor = 0;
  if (!absl::SimpleAtoi(MakeVariable(makefile, "VERSION"), &major) ||
      !absl::SimpleAtoi(MakeVariable(makefile, "PATCHLEVEL"), &minor)) {
    return {};
  }
  return {
      {major, minor},
      absl::StrCat(major, ".", minor, ".", MakeVariable(makefile, "SUBLEVEL"),
                   MakeVariable(makefile, "EXTRAVERSION"))};
}

absl::Status RequireTree(const fs::path& root) {
  const auto [major, minor] =
      VersionIn(ReadFile(root / "Makefile").value_or("")).series;
  std::error_code ignored;
  if (major == 0 || !fs::exists(root / "arch/x86/Makefile", ignored) ||
      !fs::exists(root / "kernel/bounds.c", ignored)) {
    return absl::InvalidArgumentError(absl::StrCat(
        root.native(),
        " is not a kernel source tree\nGive --kernel the folder that holds the "
        "top Makefile, arch/ and drivers/. Unpack an archive first; a headers "
        "package or a build folder is not enough."));
  }
  if (std::pair(major, minor) < std::pair(6, 1)) {
    return absl::InvalidArgumentError(
        absl::StrCat(root.native(), " is Linux ", major, ".", minor,
                     ", which is not supported\nUse 6.1 or later."));
  }
  return absl::OkStatus();
}

Tree::Tree(fs::path folder) : folder_(std::move(folder)) {}

absl::StatusOr<std::unique_ptr<Tree>> Tree::Prepare(BuildTools& tools,
                                                    const fs::path& root,
                                                    const Words& options) {
  const fs::path real_root = fs::canonical(root);
  // The build system resolves links in the paths that it gives the compiler.
  const fs::path folder =
      fs::weakly_canonical(FolderForTrees(tools)) /
      DigestOf(absl::StrJoin(
          {real_root.native(), tools.compiler(), tools.compiler_version(),
           std::string(kUsualOptions), absl::StrJoin(options, " ")},
          "\n"));
  if (folder.native().find_first_of(" \t\n:#$%'\"") != std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the kernel's build system cannot work in ", folder.native(),
        "\nSet XDG_CACHE_HOME to a path with no spaces, colons or quotes."));
  }
  std::unique_ptr<Tree> tree(new Tree(folder));
  const auto is_in_use = [&] {
    tree->lock_ = FileLock::OnFolder(folder, FileLock::Mode::kExclusive);
    return absl::IsUnavailable(tree->lock_.status());
  };
  while (is_in_use()) {
    const std::atomic<bool>* interrupted = tools.options().interrupted;
    if (interrupted != nullptr && *interrupted) {
      return absl::FailedPreconditionError("interrupted");
    }
    absl::SleepFor(absl::Milliseconds(20));
  }
  // This also marks the folder as recently used.
  fs::remove_all(tree->view());
  MakeView(real_root, tree->view(), "");

  const fs::path stamp = tree->out() / "cqcheck-inputs";
  if (ReadFile(stamp).value_or("") != tree->DigestOfInputs()) {
    ForgetOldTrees(folder.parent_path());
    CQ_RETURN_IF_ERROR(tree->Configure(tools, root, options));
    CQ_RETURN_IF_ERROR(WriteFileAtomically(stamp, tree->DigestOfInputs()));
  }
  CQ_RETURN_IF_ERROR(tree->ReadFlags());
  return tree;
}

std::string Tree::DigestOfInputs() const {
  Words inputs(std::begin(kBuildInputs), std::end(kBuildInputs));
  const std::string kconfig_files =
      ReadFile(out() / "include/config/auto.conf.cmd").value_or("");
  for (absl::string_view line : absl::StrSplit(kconfig_files, '\n')) {
    if (absl::ConsumePrefix(&line, "\t") && absl::ConsumeSuffix(&line, " \\")) {
      inputs.emplace_back(line);
    }
  }
  // The flags name the folder, so a cache that has been moved is of no use.
  std::string digests = folder_.native();
  for (const std::string& input : inputs) {
    digests += DigestOf(ReadFile(view() / input).value_or(""));
  }
  return DigestOf(digests);
}

absl::Status Tree::Configure(BuildTools& tools, const fs::path& root,
                             const Words& options) {
  for (const char* tool : {"flex", "bison", "bc"}) {
    CQ_RETURN_IF_ERROR(FindTool(tool, tool).status());
  }
  CQ_ASSIGN_OR_RETURN(const std::string make, FindTool("make", "make"));
  tools.ShowProgress("configuring " + root.native() + ", once");
  fs::remove_all(out());
  Words wanted = absl::StrSplit(kUsualOptions, ' ');
  wanted.insert(wanted.end(), options.begin(), options.end());
  const fs::path fragment = out() / "cqcheck.config";
  CQ_RETURN_IF_ERROR(WriteFileAtomically(
      fragment, "CONFIG_NR_CPUS=2\nCONFIG_" +
                    absl::StrJoin(wanted, "=y\nCONFIG_") + "=y\n"));

  // The empty values override whatever the user's environment has set.
  const Words command = {
      make,
      "-s",
      absl::StrCat("-j", std::thread::hardware_concurrency() + 1),
      "-C",
      view(),
      "O=" + out().native(),
      "ARCH=x86",
      "CC=" + tools.compiler(),
      "HOSTCC=" + tools.compiler(),
      "HOSTCFLAGS=-O0",
      "CROSS_COMPILE=",
      "LLVM=",
      "KCFLAGS=",
      "KCONFIG_CONFIG=.config",
      "KCONFIG_ALLCONFIG=" + fragment.native()};
  for (const char* target : {"allnoconfig", "prepare0"}) {
    Words words = command;
    words.emplace_back(target);
    CQ_RETURN_IF_ERROR(
        tools
            .Run(words,
                 absl::StrCat("cannot configure ", root.native(),
                              "; check that it is a whole tree, and that "
                              "it builds with clang. make says:"))
            .status());
  }

  CQ_ASSIGN_OR_RETURN(const std::string config, ReadFile(out() / ".config"));
  wanted = options;
  wanted.insert(wanted.end(), std::begin(kVitalOptions),
                std::end(kVitalOptions));
  for (const std::string& option : wanted) {
    if (!absl::StrContains(config, "\nCONFIG_" + option + "=y\n")) {
      return absl::InvalidArgumentError(absl::StrCat(
          root.native(), " does not turn on CONFIG_", option,
          "\nCheck its name, and give each option that it depends on a "
          "'cqcheck-config:' line in the harness."));
    }
  }
  return absl::OkStatus();
}

// The build system keeps the command of each file that it has compiled.
absl::Status Tree::ReadFlags() {
  CQ_ASSIGN_OR_RETURN(const std::string saved,
                      ReadFile(out() / "scripts/mod/.empty.o.cmd"));
  const Words words =
      absl::StrSplit(saved.substr(0, saved.find('\n')), ' ', absl::SkipEmpty());
  const auto first = std::ranges::find(words, "-nostdinc");
  const auto end = std::find(first, words.end(), "-c");
  if (end == words.end()) {
    return absl::InvalidArgumentError(
        "this tree is not supported: its build system does not say how it "
        "compiles a file\nUse Linux 6.1, 6.12 or 7.3.");
  }
  // Some flags have paths that are relative to the output folder.
  flags_ = {"-working-directory", out()};
  std::remove_copy_if(first, end, std::back_inserter(flags_), IsLeftOut);
  return absl::OkStatus();
}

}  // namespace cq::kernel
