#include "kernel/compile/link.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/files.h"
#include "core/status_macros.h"
#include "kernel/elf_file.h"
#include "kernel/guest/traps.h"

namespace cq::kernel {
namespace {

// The tables with which the kernel patches itself are dropped as unused, so
// code runs as it was compiled.
constexpr char kLinkerScript[] = R"(
ENTRY(cq_boot)
EXTERN(cq_enter cq_busy_workers)
SECTIONS {
  .text %#x : { *(.text .text.* .*.text .altinstr_aux) }
  .rodata : {
    *(.rodata .rodata.* .*.rodata)
    . = ALIGN(4);
    cq_bugs = .;
    KEEP(*(__bug_table))
    cq_bugs_end = .;
  }
  .data %#x : { *(.data .data.* .*.data .bss .bss.* COMMON) }
  /DISCARD/ : { *(.init_array* .discard* .note* .comment .eh_frame) }
}
)";

absl::StatusOr<Words> UndefinedIn(const std::vector<std::string>& objects) {
  std::set<std::string> defined = {"cq_bugs", "cq_bugs_end"};
  std::set<std::string> wanted;
  for (const std::string& object : objects) {
    CQ_ASSIGN_OR_RETURN(const ElfFile elf, ElfFile::Parse(object));
    for (const ElfFile::Symbol& symbol : elf.symbols) {
      if (symbol.defined || !symbol.weak) {
        (symbol.defined ? defined : wanted).insert(symbol.name);
      }
    }
  }
  Words undefined;
  std::ranges::set_difference(wanted, defined, std::back_inserter(undefined));
  if (std::ranges::count(undefined, "cq_setup") > 0) {
    return absl::InvalidArgumentError("the harness does not define cq_setup()");
  }
  if (undefined.size() > (CQ_END - CQ_UNMODELLED) / CQ_UNMODELLED_STRIDE) {
    return absl::InvalidArgumentError(
        "too many symbols are undefined; give the harness fewer source files");
  }
  return undefined;
}

absl::StatusOr<std::string> RunLinker(Workshop& shop, const std::string& script,
                                      const std::vector<std::string>& objects) {
  const std::filesystem::path image = shop.scratch() / "image";
  const std::filesystem::path script_file = shop.scratch() / "image.ld";
  CQ_RETURN_IF_ERROR(WriteFileAtomically(script_file, script, Sync::kLater));
  CQ_ASSIGN_OR_RETURN(const std::string ld, FindTool("ld", "binutils"));
  Words words = {ld,
                 "-static",
                 "--gc-sections",
                 "--allow-multiple-definition",
                 "-T",
                 script_file,
                 "-o",
                 image};
  for (const std::string& object : objects) {
    words.push_back(shop.scratch() /
                    absl::StrCat("linked", words.size(), ".o"));
    CQ_RETURN_IF_ERROR(WriteFileAtomically(words.back(), object, Sync::kLater));
  }
  CQ_RETURN_IF_ERROR(shop.Run(words, "the harness does not link").status());
  return ReadFile(image);
}

// Whether these bytes could begin a call or a WARN. A false match lies inside
// another instruction, and so only repeats that one's line.
bool MayBeCall(uint8_t first, uint8_t second) {
  return first == 0xe8 || (first == 0xff && (second >> 3 & 7) == 2) ||
         (first == 0x0f && second == 0x0b);
}

absl::StatusOr<std::string> LookUpLines(Workshop& shop, const std::string& file,
                                        const std::string& code) {
  std::string addresses;
  for (size_t i = 0; i + 1 < code.size(); ++i) {
    if (MayBeCall(code[i], code[i + 1])) {
      absl::StrAppendFormat(&addresses, "%#x\n", CQ_CODE + i);
    }
  }
  const std::filesystem::path list = shop.scratch() / "addresses";
  const std::filesystem::path image = shop.scratch() / "image";
  CQ_RETURN_IF_ERROR(WriteFileAtomically(list, addresses, Sync::kLater));
  CQ_RETURN_IF_ERROR(WriteFileAtomically(image, file, Sync::kLater));
  CQ_ASSIGN_OR_RETURN(const std::string tool,
                      FindTool("addr2line", "binutils"));
  return shop.Run({tool, "-a", "-f", "-i", "-e", image, "@" + list.native()},
                  "cannot find the lines of the harness's code");
}

Place PlaceOf(const std::string& function, const std::string& location,
              const PathNames& names) {
  const size_t colon = std::min(location.rfind(':'), location.size() - 1);
  Place place{
      .function = function,
      .file = location.substr(0, colon),
      .line = static_cast<int>(std::strtol(&location[colon + 1], nullptr, 10))};
  for (const auto& [start, name] : names) {
    if (place.file.starts_with(start)) {
      place.file.replace(0, start.size(), name);
      break;
    }
  }
  place.shown = place.file.ends_with(".c") &&
                !place.file.starts_with("kernel/guest/primitives/");
  return place;
}

// After each address come pairs of lines: a function, and FILE:LINE.
void ReadPlaces(const std::string& listing, const PathNames& names,
                Image& image) {
  const Words lines = absl::StrSplit(listing, '\n', absl::SkipEmpty());
  std::vector<Place>* places = nullptr;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].starts_with("0x")) {
      places = &image.places[std::strtoull(lines[i].c_str(), nullptr, 16)];
    } else if (places != nullptr) {
      places->push_back(PlaceOf(lines[i], lines[i + 1], names));
      ++i;
    }
  }
}

// Each entry is a function's address, and its frame's bytes as a LEB128.
void ReadFrameSizes(const std::string& entries, Image& image) {
  // A frame that is aligned may begin this much lower.
  constexpr uint64_t kSlackWords = 8;
  constexpr uint64_t kCallBytes = 5;
  image.frame_sizes.resize(image.code.size() / 16 + 1);
  for (size_t at = 0; at + sizeof(uint64_t) < entries.size();) {
    uint64_t address = 0;
    std::memcpy(&address, &entries[at], sizeof(address));
    at += sizeof(address);
    uint64_t bytes = 0;
    for (int shift = 0; at < entries.size(); shift += 7) {
      bytes |= static_cast<uint64_t>(entries[at] & 0x7f) << shift;
      if ((entries[at++] & 0x80) == 0) {
        break;
      }
    }
    const uint64_t index = (address + kCallBytes - CQ_CODE) / 16;
    if (index < image.frame_sizes.size()) {
      image.frame_sizes[index] =
          std::min<uint64_t>(bytes / 8 + kSlackWords, UINT16_MAX);
    }
  }
}

template <typename Make>
absl::StatusOr<std::string> Cached(Workshop& shop, const std::string& key,
                                   Make make) {
  if (std::optional<std::string> known = shop.Recall(key)) {
    return *std::move(known);
  }
  CQ_ASSIGN_OR_RETURN(std::string made, make());
  CQ_RETURN_IF_ERROR(shop.Remember(key, made));
  return made;
}

}  // namespace

absl::StatusOr<Image> Link(Workshop& shop,
                           const std::vector<std::string>& objects,
                           const PathNames& names) {
  Image image;
  CQ_ASSIGN_OR_RETURN(image.unmodelled, UndefinedIn(objects));
  std::string script = absl::StrFormat(kLinkerScript, CQ_CODE, CQ_DATA);
  for (size_t i = 0; i < image.unmodelled.size(); ++i) {
    absl::StrAppendFormat(&script, "\"%s\" = %#x;\n", image.unmodelled[i],
                          CQ_UNMODELLED + i * CQ_UNMODELLED_STRIDE);
  }
  const std::string key = DigestOf(script + absl::StrJoin(objects, ""));
  CQ_ASSIGN_OR_RETURN(const std::string file, Cached(shop, key, [&] {
                        return RunLinker(shop, script, objects);
                      }));
  CQ_ASSIGN_OR_RETURN(const ElfFile elf, ElfFile::Parse(file));
  image.code = elf.section(".text").bytes;
  CQ_ASSIGN_OR_RETURN(const std::string listing,
                      Cached(shop, DigestOf(key + "lines"), [&] {
                        return LookUpLines(shop, file, image.code);
                      }));
  ReadPlaces(listing, names, image);
  ReadFrameSizes(elf.section(".stack_sizes").bytes, image);

  const ElfFile::Section& constants = elf.section(".rodata");
  image.code.resize(constants.address - CQ_CODE);
  image.code += constants.bytes;
  image.data = elf.section(".data").bytes;
  for (const ElfFile::Section& section : elf.sections) {
    if (section.address != 0 && !section.bytes.empty() &&
        section.name != ".text" && section.name != ".rodata" &&
        section.name != ".data") {
      return absl::InvalidArgumentError(
          "the code uses the section " + section.name +
          ", which is not supported; leave its file out of the harness");
    }
  }
  if (image.code.size() > CQ_CODE_END - CQ_CODE ||
      image.data.size() > (CQ_DATA_END - CQ_DATA) / 2) {
    return absl::InvalidArgumentError(
        "the harness has too much code or data; give it fewer source files");
  }
  for (const ElfFile::Symbol& symbol : elf.symbols) {
    if (symbol.defined) {
      image.symbols[symbol.name] = symbol.address;
    }
  }
  image.enter = image.symbols["cq_enter"];
  image.busy_workers = image.symbols["cq_busy_workers"];
  return image;
}

}  // namespace cq::kernel
