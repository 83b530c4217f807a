// A user's model file, compiled on demand.
//
// A profile is built in two stages. The first gathers the source and every
// header that it includes into one text, and the second compiles that text. Its
// digest is the cache's key, so an entry is never stale, whatever is edited or
// shadowed, and an edit during a search does not reach the replay that follows.

#ifndef CQCHECK_LOADER_MODEL_FILE_H_
#define CQCHECK_LOADER_MODEL_FILE_H_

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/system.h"
#include "loader/cache.h"
#include "loader/compiler.h"
#include "support/process.h"

namespace cq {

struct CompileOptions {
  std::filesystem::path cache = UserCacheFolder();
  const std::atomic<bool>* interrupted = nullptr;
  int jobs = 0;  // The compilers that may run at once; 0 for one on each core.
  // Called when a compiler starts, and with its warnings.
  std::function<void(const std::string&)> on_progress;
  std::function<void(const std::string&)> on_warnings;
};

// Safe to share among threads.
class ModelFile {
 public:
  // `headers` is the folder that holds core/kit.h.
  static absl::StatusOr<std::unique_ptr<ModelFile>> Open(
      const std::string& source, const std::filesystem::path& headers,
      CompileOptions options);

  ~ModelFile();

  // The profile's shared object. A search's findings are replayed in the wide
  // profile, so that one is compiled alongside any other; but nothing waits for
  // it until it is asked for.
  absl::StatusOr<std::filesystem::path> Object(Profile profile);

 private:
  struct Build {
    std::unique_ptr<Process> gathering;
    std::string key;
    std::unique_ptr<Process> compiling;
    std::optional<absl::StatusOr<std::filesystem::path>> object;
  };

  ModelFile(std::string source, Compiler compiler, std::unique_ptr<Cache> cache,
            CompileOptions options);

  std::filesystem::path Scratch(Profile profile, const char* extension) const;
  absl::StatusOr<std::string> OutputOf(Process& process) const;

  // Each stage first does those before it, and does nothing the second time.
  absl::Status StartGathering(Profile profile);
  absl::Status FindKey(Profile profile);
  absl::Status StartCompiling(Profile profile);
  absl::StatusOr<std::filesystem::path> Finish(Profile profile);

  absl::StatusOr<std::filesystem::path> Make(Profile profile);

  const std::string source_;
  const Compiler compiler_;
  const std::unique_ptr<Cache> cache_;
  const CompileOptions options_;
  std::mutex mutex_;
  std::string version_;
  bool warned_ = false;
  std::map<Profile, Build> builds_;
};

}  // namespace cq

#endif  // CQCHECK_LOADER_MODEL_FILE_H_
