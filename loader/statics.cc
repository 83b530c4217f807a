#include "loader/statics.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/kit/abi.h"
#include "core/runtime/instance.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Functions whose answer depends on earlier calls, or on when they are made.
constexpr auto kUnrepeatable = std::to_array<const char*>(
    {"rand", "random", "drand48", "lrand48", "mrand48", "arc4random",
     "arc4random_uniform", "getrandom", "getentropy", "time", "clock",
     "clock_gettime", "gettimeofday", "_ZNSt13random_device9_M_getvalEv",
     "_ZNSt6chrono3_V212steady_clock3nowEv",
     "_ZNSt6chrono3_V212system_clock3nowEv"});

struct ModelSymbol {
  std::string name;
  std::string section;  // Empty if the symbol is not defined here.
  Elf64_Sym entry;
};

template <typename T>
T ItemAt(const std::string& file, size_t offset) {
  T item = {};
  file.copy(reinterpret_cast<char*>(&item), sizeof(T),
            std::min(offset, file.size()));
  return item;
}

// The file has been loaded already, so it is a sound ELF object.
std::vector<ModelSymbol> SymbolsOf(const std::string& file) {
  const auto header = ItemAt<Elf64_Ehdr>(file, 0);
  const auto section = [&](size_t index) {
    return ItemAt<Elf64_Shdr>(file,
                              header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto text = [&](size_t table, size_t offset) {
    return std::string(&file.at(section(table).sh_offset + offset));
  };
  std::vector<ModelSymbol> symbols;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr table = section(index);
    for (size_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size;
         at += sizeof(Elf64_Sym)) {
      const auto entry = ItemAt<Elf64_Sym>(file, table.sh_offset + at);
      const std::string name = text(table.sh_link, entry.st_name);
      symbols.push_back(
          {name.substr(0, name.find('@')),
           entry.st_shndx == SHN_UNDEF || entry.st_shndx >= header.e_shnum
               ? ""
               : text(header.e_shstrndx, section(entry.st_shndx).sh_name),
           entry});
    }
  }
  return symbols;
}

// The optimiser may split a variable into NAME.0, NAME.1 and so on.
std::string WholeName(const std::string& symbol) {
  return symbol.substr(0, symbol.find('.'));
}

std::string Demangled(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      symbol.starts_with("_Z")
          ? __cxxabiv1::__cxa_demangle(WholeName(symbol).c_str(), nullptr,
                                       nullptr, nullptr)
          : nullptr,
      &std::free);
  return name != nullptr ? absl::StrReplaceAll(
                               name.get(), {{"(anonymous namespace)::", ""}})
                         : WholeName(symbol);
}

// Excludes the symbols of the kit, the compiler and the C runtime.
bool IsModelsOwn(const std::string& symbol) {
  const std::string name = Demangled(symbol);
  return !(name.starts_with("cq::") && absl::StrContains(name, "internal::")) &&
         !symbol.starts_with("_ZGV") && !symbol.starts_with("DW.ref.") &&
         !symbol.starts_with("completed.") && symbol != "__dso_handle" &&
         name != "std::__ioinit";
}

struct Statics {
  std::deque<std::string> names;
  std::vector<abi::StaticVariable> variables;
};

absl::Status ListStatics(const std::vector<ModelSymbol>& symbols,
                         const std::byte* base, Statics& statics) {
  for (const auto& [name, section, entry] : symbols) {
    if (section.empty() && std::ranges::count(kUnrepeatable, name) > 0) {
      return BrokenModel(absl::StrCat(
          "it calls ", Demangled(name),
          ", so a step could differ from one run to the next; draw a choice"));
    }
    const int type = ELF64_ST_TYPE(entry.st_info);
    if (entry.st_size == 0 || (type != STT_OBJECT && type != STT_TLS) ||
        !IsModelsOwn(name)) {
      continue;
    }
    if (type == STT_TLS) {
      return BrokenModel(
          absl::StrCat("it has the thread_local variable '", Demangled(name),
                       "', but all that changes belongs in State"));
    }
    if (section != ".data" && section != ".bss") {
      continue;
    }
    const auto guard =
        name.starts_with("_ZZ")
            ? std::ranges::find(symbols, "_ZGV" + WholeName(name).substr(2),
                                &ModelSymbol::name)
            : symbols.end();
    statics.variables.push_back(
        {statics.names.emplace_back(Demangled(name)).c_str(),
         base + entry.st_value, entry.st_size,
         guard == symbols.end() ? nullptr : base + guard->entry.st_value});
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WatchStatics(const std::filesystem::path& object, void* library) {
  void* const entry =
      dlsym(library, CQCHECK_QUOTE(CQCHECK_STATICS_ENTRY_POINT));
  // A sanitizer's build has its own runtime in place of the kit's.
  if (entry == nullptr) {
    return absl::OkStatus();
  }
  // A library stays loaded for good, and so does its list.
  static std::mutex mutex;
  static auto& listed = *new std::map<void*, Statics>();
  const std::lock_guard lock(mutex);
  if (listed.contains(library)) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(const std::string file, ReadFile(object));
  Dl_info info = {};
  dladdr(entry, &info);
  Statics statics;
  CQ_RETURN_IF_ERROR(ListStatics(
      SymbolsOf(file), static_cast<const std::byte*>(info.dli_fbase), statics));
  const Statics& kept = listed[library] = std::move(statics);
  reinterpret_cast<abi::StaticsEntry>(entry)(kept.variables.data(),
                                             kept.variables.size());
  return absl::OkStatus();
}

}  // namespace cq
