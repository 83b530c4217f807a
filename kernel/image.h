// A harness, linked with the tree's files and the primitives, as plain data.

#ifndef CQCHECK_KERNEL_IMAGE_H_
#define CQCHECK_KERNEL_IMAGE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/dependencies.h"

namespace cq::kernel {

// A line of a C file, in a function that may have been inlined.
struct Place {
  std::string function;
  std::string file;
  int line = 0;
  // False in a header or a primitive, where a reader wants the caller instead.
  bool shown = false;
  std::string field;    // The field that is used there, if it is known.
  std::string warning;  // The text of a WARN on that line of the tree.
};

// A function of the tree's C files, and the byte that is set once it has run.
struct MarkedFunction {
  std::string name;
  std::string file;
  uint64_t mark = 0;
};

// A line of code that a patch changes.
struct MarkedLine {
  using Use = std::vector<uint64_t>;  // It has run once all its marks are set.
  using Need = std::vector<Use>;      // It is met once any use has run.

  std::string file;
  int line = 0;
  std::vector<Need> needs;  // The line has run once all are met.
};

// Follows a name in the error that says that a run has reached it.
inline constexpr char kIsNotDefined[] = ", which is not defined";

struct Image {
  std::string code;                   // At CQ_CODE, with the constants.
  std::string data;                   // At CQ_DATA.
  std::vector<uint16_t> frame_sizes;  // At CQ_FRAME_SIZES.
  std::map<std::string, uint64_t> symbols;
  uint64_t enter = 0;             // Where threads begin.
  uint64_t reordering_count = 0;  // The address of a byte of the state.
  // The undefined names, in the order of their addresses.
  std::vector<std::string> unmodelled;
  // The undefined names that cq_setup() leads to, if every branch could be
  // taken.
  std::vector<std::string> unmodelled_in_use;
  std::vector<std::string> sources;  // The harness's files in the tree.
  size_t mark_count = 0;             // At CQ_MARKS.
  std::vector<MarkedFunction> functions;
  std::optional<std::vector<MarkedLine>> changed_lines;  // If it is patched.
  // For each function, call and WARN, by address: where it is, innermost first.
  std::map<uint64_t, std::vector<Place>> places;
  Dependencies dependencies;
};

// The digest covers every member of the image.
std::string DigestOfImage(const Image& image);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_IMAGE_H_
