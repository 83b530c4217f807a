#include "kernel/elf_file.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace cq::kernel {
namespace {

template <typename T>
T RecordAt(std::string_view bytes, uint64_t offset) {
  T record;
  if (bytes.substr(offset).copy(reinterpret_cast<char*>(&record), sizeof(T)) !=
      sizeof(T)) {
    throw std::out_of_range("cut short");
  }
  return record;
}

std::string NameAt(std::string_view names, uint64_t offset) {
  names = names.substr(offset);
  return std::string(names.substr(0, names.find('\0')));
}

ElfFile ParseOrThrow(std::string_view file) {
  const auto header = RecordAt<Elf64_Ehdr>(file, 0);
  if (!file.starts_with(ELFMAG) || header.e_machine != EM_X86_64) {
    throw std::out_of_range("another format");
  }
  const auto section = [&](size_t index) {
    return RecordAt<Elf64_Shdr>(file,
                                header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto contents = [&](const Elf64_Shdr& of) {
    return file.substr(of.sh_offset, of.sh_size);
  };
  ElfFile elf;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr entry = section(index);
    elf.sections.push_back(
        {NameAt(contents(section(header.e_shstrndx)), entry.sh_name),
         entry.sh_addr,
         entry.sh_type == SHT_NOBITS ? std::string(entry.sh_size, '\0')
                                     : std::string(contents(entry))});
    for (size_t offset = 0;
         entry.sh_type == SHT_SYMTAB && offset < entry.sh_size;
         offset += sizeof(Elf64_Sym)) {
      const auto symbol = RecordAt<Elf64_Sym>(contents(entry), offset);
      const int binding = ELF64_ST_BIND(symbol.st_info);
      if (binding != STB_LOCAL) {
        elf.symbols.push_back(
            {NameAt(contents(section(entry.sh_link)), symbol.st_name),
             symbol.st_value, symbol.st_shndx != SHN_UNDEF,
             binding == STB_WEAK});
      }
    }
  }
  return elf;
}

}  // namespace

absl::StatusOr<ElfFile> ElfFile::Parse(std::string_view file) {
  try {
    return ParseOrThrow(file);
  } catch (const std::out_of_range&) {
    return absl::InvalidArgumentError(
        "the compiler or the linker did not write an x86-64 ELF file");
  }
}

const ElfFile::Section& ElfFile::section(std::string_view name) const {
  static const Section none;
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found != sections.end() ? *found : none;
}

}  // namespace cq::kernel
