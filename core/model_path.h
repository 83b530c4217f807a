// How a trace names a model's source file.
//
// In memory, a path is relative to the current folder, as on a command line. In
// a trace file it is relative to the nearest folder around the trace that holds
// it. So a trace runs from anywhere, can be copied to another folder of its
// project, and survives the project's being moved.

#ifndef CQCHECK_CORE_MODEL_PATH_H_
#define CQCHECK_CORE_MODEL_PATH_H_

#include <filesystem>
#include <string>

namespace cq {

// Whether `model` is a path, and not the name of a built-in model.
bool IsModelFile(const std::string& model);

// Compares the paths as text. Both must be absolute.
bool IsUnder(const std::filesystem::path& file,
             const std::filesystem::path& folder);

// A file's path, spelt so that IsModelFile().
std::string AsModelPath(const std::filesystem::path& path);

// Whether two names, perhaps spelt differently, stand for one model.
bool SameModel(const std::string& left, const std::string& right);

// What a file in `folder` should call `model`.
std::string ModelAsStored(const std::string& model,
                          const std::filesystem::path& folder);

// The reverse. If no folder around `folder` has the file, the name is left as
// it is, and so stands for a file in the current folder.
std::string ModelAsFound(const std::string& stored,
                         const std::filesystem::path& folder);

}  // namespace cq

#endif  // CQCHECK_CORE_MODEL_PATH_H_
