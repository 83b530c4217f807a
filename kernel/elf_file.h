// Reads what the linker wrote: a 64-bit ELF file.

#ifndef CQCHECK_KERNEL_ELF_FILE_H_
#define CQCHECK_KERNEL_ELF_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace cq::kernel {

struct ElfFile {
  struct Section {
    std::string name;
    uint64_t address = 0;
    std::string bytes;
  };
  struct Symbol {
    std::string name;
    uint64_t address = 0;
    bool defined = false;
    bool weak = false;
  };

  static absl::StatusOr<ElfFile> Parse(std::string_view file);

  // An empty one if there is none.
  const Section& section(std::string_view name) const;

  std::vector<Section> sections;
  std::vector<Symbol> symbols;  // Only those that other files can see.
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_ELF_FILE_H_
