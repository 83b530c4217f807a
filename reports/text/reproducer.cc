#include "reports/text/reproducer.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "core/trace_file.h"
#include "core/trace_words.h"

namespace cq {
namespace {

// Base64 keeps tabs, long lines and any other byte through a mail. The new
// folder keeps the reader's own files safe.
void WriteUnpack(Page& page, const ModelSources& sources) {
  page.Line(R"sh(  cd "$(mktemp -d)" &&)sh");
  std::set<std::string> folders = {""};
  for (const SourceFile& file : sources.files) {
    const std::string folder = std::filesystem::path(file.name).parent_path();
    if (folders.insert(folder).second) {
      page.Command({"mkdir", "-p", "./" + folder}, "", "&&");
    }
    page.Line("  echo '");
    const std::string encoded = absl::Base64Escape(file.contents);
    for (const absl::string_view line :
         absl::StrSplit(encoded, absl::ByLength(kPageColumns - 4))) {
      page.Line("  " + std::string(line));
    }
    page.Command({file.name}, "' | base64 -di >", "&&");
  }
}

void WriteReplayCommand(Page& page, const Trace& trace,
                        const std::vector<std::string>& load_options) {
  std::vector<std::string> words = {"cqcheck", "replay", kStandardInput};
  words.insert(words.end(), load_options.begin(), load_options.end());
  WriteCommandWithTrace(page, words, trace);
}

void WriteReplayUnpacked(Page& page, Trace trace, const ModelSources& sources) {
  trace.model = sources.model;
  WriteReplayCommand(page, trace, sources.load_options);
}

}  // namespace

void WriteCommandWithTrace(Page& page, const std::vector<std::string>& words,
                           const Trace& trace) {
  const HereDocument input(trace);
  page.Command(words, "", input.operand);
  for (const std::string& line : input.lines) {
    page.Line(line);
  }
}

void WriteReproducer(Page& page, const Trace& trace,
                     const std::vector<std::string>& load_options,
                     Attach attach) {
  const ModelSources sources = SourcesOf(trace.model, load_options);
  if (std::ranges::count(load_options, "--kernel") > 0) {
    page.Line("Kernel needed: give --kernel your own copy of the tree");
  }
  page.List("Files needed", NamesOf(sources.files));
  page.Line(kReproduceLabel);
  if (sources.files.empty()) {
    WriteReplayCommand(page, trace, sources.load_options);
  } else if (attach == Attach::kFiles) {
    WriteUnpack(page, sources);
    WriteReplayUnpacked(page, trace, sources);
  } else {
    page.Line("  # With --attach, this prints a text that holds those files.");
    WriteReplayCommand(page, trace, WithAbsoluteTree(load_options));
  }
}

Lines UnpackCommand(const ModelSources& sources) {
  Page page;
  WriteUnpack(page, sources);
  return PlainLines(page.text());
}

Lines ReplayUnpackedCommand(Trace trace, const ModelSources& sources) {
  Page page;
  WriteReplayUnpacked(page, std::move(trace), sources);
  return PlainLines(page.text());
}

Lines WithCommand(const Lines& text, const Lines& command) {
  Lines changed;
  for (auto line = text.begin(); line != text.end(); ++line) {
    changed.push_back(*line);
    if (*line != kReproduceLabel) {
      continue;
    }
    const auto last = std::find(line, text.end(), trace_words::kEndMark);
    if (last != text.end()) {
      changed.insert(changed.end(), command.begin(), command.end());
      line = last;
    }
  }
  return changed;
}

Lines WithoutCommands(const Lines& text) {
  Lines changed = WithCommand(text, {});
  std::erase(changed, kReproduceLabel);
  return changed;
}

}  // namespace cq
