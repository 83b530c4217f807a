#include "kernel/compile/link.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernel/guest/traps.h"
#include "nlohmann/json.hpp"
#include "support/digest.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

// CQ_DEFINE puts this before the name of the function that it defines.
constexpr char kStandInPrefix[] = "cq_defined_";

// The tables with which the kernel patches itself are dropped as unused, so
// code runs as it was compiled. Per-CPU variables are followed by room for the
// second CPU's.
constexpr char kLinkerScript[] = R"(
ENTRY(cq_boot)
EXTERN(cq_enter)
SECTIONS {
  .cq_marks %#x : { KEEP(*(.cq_marks)) }
  .text %#x : { *(.text .text.* .*.text .altinstr_aux) }
  .rodata : {
    *(.rodata .rodata.* .*.rodata)
    . = ALIGN(4);
    cq_bugs = .;
    KEEP(*(__bug_table))
    cq_bugs_end = .;
  }
  .data %#x : {
    *(.cq_constants)
    . = %d;
    cq_per_cpu = .;
    *(.data..percpu*)
    cq_per_cpu_end = .;
    . += . > cq_per_cpu ? ALIGN(. - cq_per_cpu, %d) : 0;
    *(.data .data.* .*.data .bss .bss.* COMMON)
    KEEP(*(.cq_reorderings))
  }
  /DISCARD/ : { *(.init_array* .discard* .note* .comment .eh_frame) }
}
)";

using Json = nlohmann::json;

template <typename Make>
absl::StatusOr<std::string> Cached(BuildTools& tools, const std::string& key,
                                   Make make) {
  if (std::optional<std::string> known = tools.Recall(key)) {
    return *std::move(known);
  }
  CQ_ASSIGN_OR_RETURN(std::string made, make());
  CQ_RETURN_IF_ERROR(tools.Remember(key, made));
  return made;
}

// Runs kernel/llvm/read_image.cc.
absl::StatusOr<std::string> ReadWithLlvm(BuildTools& tools, const char* command,
                                         Words files) {
  files.insert(files.begin(), {tools.image_reader(), command});
  return tools.Run(std::move(files), "cannot read the compiled harness");
}

absl::StatusOr<Words> UndefinedIn(BuildTools& tools, const Words& objects) {
  CQ_ASSIGN_OR_RETURN(const std::string list,
                      ReadWithLlvm(tools, "undefined", objects));
  Words undefined = Json::parse(list);
  for (const char* own :
       {"cq_bugs", "cq_bugs_end", "cq_per_cpu", "cq_per_cpu_end"}) {
    std::erase(undefined, own);
  }
  if (std::ranges::count(undefined, "cq_setup") > 0) {
    return absl::InvalidArgumentError("the harness does not define cq_setup()");
  }
  if (undefined.size() > (CQ_END - CQ_UNMODELLED) / CQ_UNMODELLED_STRIDE) {
    return absl::InvalidArgumentError(
        "too many symbols are undefined; give the harness fewer source files");
  }
  return undefined;
}

absl::StatusOr<std::string> RunLinker(BuildTools& tools, const Words& undefined,
                                      const Words& objects) {
  std::string script =
      absl::StrFormat(kLinkerScript, CQ_MARKS, CQ_CODE, CQ_DATA,
                      CQ_VARIABLES - CQ_DATA, CQ_PER_CPU_BYTES);
  for (size_t i = 0; i < undefined.size(); ++i) {
    absl::StrAppendFormat(&script, "\"%s\" = %#x;\n", undefined[i],
                          CQ_UNMODELLED + i * CQ_UNMODELLED_STRIDE);
  }
  std::filesystem::path image = tools.scratch() / "image";
  const std::filesystem::path script_file = tools.scratch() / "image.ld";
  CQ_RETURN_IF_ERROR(WriteFileAtomically(script_file, script, Sync::kLater));
  CQ_ASSIGN_OR_RETURN(const std::string ld, FindTool("ld", "binutils"));
  Words words = {ld,
                 "-static",
                 "--gc-sections",
                 "--emit-relocs",
                 "--allow-multiple-definition",
                 "-T",
                 script_file,
                 "-o",
                 image};
  words.insert(words.end(), objects.begin(), objects.end());
  CQ_RETURN_IF_ERROR(tools.Run(words, "the harness does not link").status());
  return image;
}

// Returns read_image's output as CBOR, with the undefined names and the
// contents of the sections that the checker loads.
absl::StatusOr<std::string> LinkAndRead(BuildTools& tools,
                                        const Words& objects) {
  Words files;
  for (const std::string& object : objects) {
    files.push_back(tools.scratch() /
                    absl::StrCat("linked", files.size(), ".o"));
    CQ_RETURN_IF_ERROR(WriteFileAtomically(files.back(), object, Sync::kLater));
  }
  CQ_ASSIGN_OR_RETURN(const Words undefined, UndefinedIn(tools, files));
  CQ_ASSIGN_OR_RETURN(const std::string path,
                      RunLinker(tools, undefined, files));
  CQ_ASSIGN_OR_RETURN(const std::string file, ReadFile(path));
  CQ_ASSIGN_OR_RETURN(const std::string text,
                      ReadWithLlvm(tools, "image", {path}));
  Json facts = Json::parse(text);
  facts["undefined"] = undefined;
  for (const auto& [name, section] : facts["sections"].items()) {
    const bool is_wanted = name == ".text" || name == ".rodata" ||
                           name == ".data" || name == ".cq_fields" ||
                           name == ".cq_flows";
    if (is_wanted) {
      facts["contents"][name] =
          section["is_blank"]
              ? std::string(section["bytes"].get<size_t>(), '\0')
              : file.substr(section["offset"], section["bytes"]);
    } else if (section["address"] != 0 && section["bytes"] != 0 &&
               name != ".cq_marks") {
      return absl::InvalidArgumentError(
          "the code uses the section " + name +
          ", which is not supported; leave its file out of the harness");
    }
  }
  std::string packed;
  Json::to_cbor(facts, packed);
  return packed;
}

std::string AsShown(std::string file, const PathNames& names) {
  for (const auto& [start, name] : names) {
    if (file.starts_with(start)) {
      return file.replace(0, start.size(), name);
    }
  }
  return file;
}

void ReadPlaces(const Json& facts, const PathNames& names, Image& image) {
  std::map<std::string, std::string> fields;
  for (const absl::string_view line :
       absl::StrSplit(facts["contents"].value(".cq_fields", ""), '\n',
                      absl::SkipEmpty())) {
    fields.insert(absl::StrSplit(line, ' '));
  }
  const Words texts = facts["texts"];
  for (const Json& entry : facts["places"]) {
    std::vector<Place>& places = image.places[entry[0]];
    for (size_t i = 1; i < entry.size(); i += 4) {
      Place place{.function = std::string(
                      absl::StripPrefix(texts[entry[i]], kStandInPrefix)),
                  .file = AsShown(texts[entry[i + 1]], names),
                  .line = entry[i + 2]};
      place.shown = place.file.ends_with(".c") &&
                    (!place.file.starts_with("kernel/guest/") ||
                     place.file == "kernel/guest/consumer.c");
      const auto field = fields.find(absl::StrCat(
          place.function, ":", place.line, ":", entry[i + 3].get<int>()));
      place.field = field != fields.end() ? field->second : "";
      places.push_back(std::move(place));
    }
  }
}

void ReadFrameSizes(const Json& sizes, Image& image) {
  // A frame that is aligned may begin this much lower.
  constexpr uint64_t kSlackWords = 8;
  constexpr uint64_t kCallBytes = 5;
  image.frame_sizes.resize(image.code.size() / 16 + 1);
  for (const Json& entry : sizes) {
    const uint64_t index =
        (entry[0].get<uint64_t>() + kCallBytes - CQ_CODE) / 16;
    if (index < image.frame_sizes.size()) {
      image.frame_sizes[index] = std::min<uint64_t>(
          entry[1].get<uint64_t>() / 8 + kSlackWords, UINT16_MAX);
    }
  }
}

// The marks of functions are called "cq_function:NAME:FILE".
void ReadSymbols(const Json& symbols, const PathNames& names, Image& image) {
  for (const auto& [name, address] : symbols.items()) {
    const Words parts = absl::StrSplit(name, absl::MaxSplits(':', 2));
    if (parts[0] == "cq_function") {
      image.functions.push_back({parts[1], AsShown(parts[2], names), address});
    } else {
      image.symbols[name] = address;
    }
  }
  image.enter = image.symbols["cq_enter"];
  image.reordering_count = image.symbols["cq_reorderings"];
}

}  // namespace

absl::StatusOr<Image> Link(BuildTools& tools,
                           const std::vector<std::string>& objects,
                           const PathNames& names) {
  CQ_ASSIGN_OR_RETURN(
      const std::string packed,
      Cached(tools,
             DigestOf(absl::StrCat(kLinkerScript, tools.tools_version(),
                                   absl::StrJoin(objects, ""))),
             [&] { return LinkAndRead(tools, objects); }));
  const Json facts = Json::from_cbor(packed);
  const Json& contents = facts["contents"];
  Image image{.code = contents[".text"],
              .data = contents.value(".data", ""),
              .unmodelled = facts["undefined"],
              .unmodelled_in_use = facts["absolute"]};
  // Only a constructor calls it, and those never run.
  std::erase(image.unmodelled_in_use, "__tsan_init");
  image.mark_count =
      facts["sections"].value(".cq_marks", Json::object()).value("bytes", 0);
  image.dependencies = Dependencies(contents.value(".cq_flows", ""));
  ReadPlaces(facts, names, image);
  ReadFrameSizes(facts["frame_sizes"], image);
  ReadSymbols(facts["symbols"], names, image);
  image.code.resize(facts["sections"][".rodata"]["address"].get<uint64_t>() -
                    CQ_CODE);
  image.code += contents[".rodata"].get<std::string>();
  if (image.code.size() > CQ_CODE_END - CQ_CODE ||
      image.data.size() > CQ_DATA_END - CQ_DATA) {
    return absl::InvalidArgumentError(
        "the harness has too much code or data; give it fewer source files");
  }
  return image;
}

}  // namespace cq::kernel
