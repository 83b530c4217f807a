// Carries keys between processes that share no tables. A message has each entry
// that its keys lead to, under numbers of its own.
//
// Chunks need no translating: all ranks find them in the same order.

#ifndef CQCHECK_KERNEL_SEARCH_KEY_EXPORT_H_
#define CQCHECK_KERNEL_SEARCH_KEY_EXPORT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/system.h"
#include "kernel/search/key_tables.h"
#include "kernel/search/string_table.h"

namespace cq::kernel {

class KeyExporter final : public KeyTranslator {
 public:
  // The arguments must outlive it.
  KeyExporter(KeyTables& tables, StringTable& windows)
      : tables_(tables), windows_(windows), stack_hashes_(tables.threads()) {}

  std::string Export(std::span<const uint64_t> keys) override;
  bool Import(std::string_view bytes, std::vector<uint64_t>& keys) override;
  void Hash(const uint64_t* keys, std::span<uint64_t> hashes) override;

 private:
  uint64_t HashOfGroup(uint32_t group);
  uint64_t HashOfStack(int thread, uint32_t stack);

  KeyTables& tables_;
  StringTable& windows_;
  // By number, and 0 until they are needed.
  std::vector<uint64_t> group_hashes_;
  std::vector<std::vector<uint64_t>> stack_hashes_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_KEY_EXPORT_H_
