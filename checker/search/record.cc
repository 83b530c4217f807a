#include "checker/search/record.h"

#include <sys/resource.h>

#include <algorithm>

#include "checker/search/portable_keys.h"
#include "checker/search/state_store.h"

namespace cq {

JournalColumn ColumnOf(StateStore& store, const PortableKeys& portable,
                       size_t states) {
  const auto read = [&](size_t first, size_t end) {
    std::vector<uint64_t> keys;
    store.ReadKeys(first, end, keys);
    return portable.Encode(keys);
  };
  const auto append = [&](std::string_view bytes) {
    std::vector<uint64_t> keys;
    std::vector<StateId> ids;
    return portable.Decode(bytes, keys) && store.Add(keys, ids)
               ? std::optional(ids.size())
               : std::nullopt;
  };
  return {portable.key_bytes(), states, read, append};
}

void WritePosition(const SearchPosition& position, WireWriter& writer) {
  writer.Number(position.expanded)
      .Number(position.level_end)
      .Number(position.states)
      .Number(position.levels)
      .Number(position.transitions);
}

SearchPosition ReadPosition(WireReader& reader) {
  return {.expanded = reader.Number(),
          .level_end = reader.Number(),
          .states = reader.Number(),
          .levels = static_cast<int>(reader.Number()),
          .transitions = reader.Number()};
}

void WriteCoverage(const Coverage& coverage, WireWriter& writer) {
  writer.Number(coverage.exercised)
      .Items(coverage.action_ran)
      .Text(coverage.marks)
      .Number(coverage.sampled.size());
  for (const auto& [choice, sampled] : coverage.sampled) {
    writer.Text(choice).Number(sampled);
  }
}

Coverage ReadCoverage(WireReader& reader) {
  Coverage coverage = {.exercised = reader.Number(),
                       .action_ran = reader.Items<uint8_t>(),
                       .marks = std::string(reader.Text())};
  for (uint64_t count = reader.Number(); count > 0 && !reader.at_end();
       --count) {
    const std::string choice(reader.Text());
    coverage.sampled[choice] = reader.Number() != 0;
  }
  return coverage;
}

void MergeCoverage(const Coverage& more, Coverage& total) {
  total.exercised |= more.exercised;
  const auto unite = [](const auto& flags, auto& all) {
    all.resize(std::max(all.size(), flags.size()));
    std::ranges::transform(flags, all, all.begin(), std::bit_or<>());
  };
  unite(more.action_ran, total.action_ran);
  unite(more.marks, total.marks);
  for (const auto& [choice, sampled] : more.sampled) {
    total.sampled[choice] |= sampled;
  }
}

uint64_t PeakRssBytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

std::string EncodeDetections(std::span<const SearchDetection> detections) {
  WireWriter writer;
  for (const SearchDetection& detection : detections) {
    const Cause& cause = detection.cause;
    writer.Number(detection.state)
        .Number(static_cast<uint64_t>(detection.symptom))
        .Text(cause.property)
        .Text(cause.clause)
        .Text(cause.function)
        .Text(cause.tag)
        .Text(cause.after)
        .Number(detection.depth)
        .Number(detection.needs_reordering)
        .Number(detection.is_doubtful);
  }
  return writer.bytes();
}

std::vector<SearchDetection> DecodeDetections(std::string_view bytes) {
  WireReader reader(bytes);
  const auto text = [&] { return std::string(reader.Text()); };
  std::vector<SearchDetection> detections;
  while (!reader.at_end()) {
    detections.push_back({.state = reader.Number(),
                          .symptom = static_cast<Symptom>(reader.Number()),
                          .cause = {text(), text(), text(), text(), text()},
                          .depth = static_cast<int>(reader.Number()),
                          .needs_reordering = reader.Number() != 0,
                          .is_doubtful = reader.Number() != 0});
  }
  return detections;
}

}  // namespace cq
