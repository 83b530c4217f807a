#include "kernel/search/key_export.h"

#include <xxhash.h>

#include <algorithm>
#include <exception>

#include "absl/container/flat_hash_map.h"
#include "core/wire.h"

namespace cq::kernel {
namespace {

// The entries of one table that go into a message. Number 0 stays 0.
class ExportedTable {
 public:
  // `text_of` gives the entry, in the message's numbers.
  template <typename TextOf>
  uint32_t Add(uint32_t number, TextOf text_of) {
    const auto [entry, added] = numbers_.try_emplace(number, numbers_.size());
    if (added) {
      texts_.Text(text_of());
    }
    return entry->second;
  }

  const std::string& bytes() const { return texts_.bytes(); }

 private:
  absl::flat_hash_map<uint32_t, uint32_t> numbers_ = {{0, 0}};
  WireWriter texts_;
};

// Returns this process's number for each of the message's.
template <typename Add>
std::vector<uint32_t> ImportTable(std::string_view bytes, Add add) {
  std::vector<uint32_t> numbers = {0};
  for (WireReader reader(bytes); !reader.at_end();) {
    numbers.push_back(add(reader.Text()));
  }
  return numbers;
}

// For an entry that is a list of numbers.
template <typename Translate>
std::string Translated(std::string_view entry, Translate translate) {
  std::vector<uint32_t> numbers = ItemsOf<uint32_t>(entry);
  std::ranges::transform(numbers, numbers.begin(), translate);
  return std::string(BytesOf(std::span(numbers)));
}

uint64_t HashAfter(uint64_t before, std::string_view bytes) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), before) | 1;
}

uint64_t& Remembered(std::vector<uint64_t>& hashes, uint32_t number) {
  hashes.resize(std::max<size_t>(hashes.size(), number + 1));
  return hashes[number];
}

}  // namespace

std::string KeyExporter::Export(std::span<const uint64_t> keys) {
  ExportedTable windows;
  ExportedTable contents;
  ExportedTable groups;
  ExportedTable lists;
  std::vector<ExportedTable> stacks(tables_.threads());
  const auto add_content = [&](uint32_t number) {
    return contents.Add(number, [&] { return tables_.contents[number]; });
  };
  const auto add_group = [&](uint32_t number) {
    return groups.Add(number, [&] {
      return Translated(tables_.groups[number], add_content);
    });
  };
  std::vector<uint64_t> exported(keys.size());
  for (size_t at = 0; at < keys.size(); at += tables_.key_words()) {
    const uint32_t list = KeyTables::ListIn(&keys[at]);
    KeyTables::SetList(&exported[at], lists.Add(list, [&] {
      return Translated(tables_.lists[list], add_group);
    }));
    for (int thread = 0; thread < tables_.threads(); ++thread) {
      const uint32_t stack = KeyTables::StackIn(&keys[at], thread);
      KeyTables::SetStack(&exported[at], thread, stacks[thread].Add(stack, [&] {
        std::string bytes(tables_.stacks[thread][stack]);
        const uint32_t window = KeyTables::ExchangeWindow(bytes, 0);
        KeyTables::ExchangeWindow(
            bytes, windows.Add(window, [&] { return windows_[window]; }));
        return bytes;
      }));
    }
  }
  WireWriter out;
  for (const ExportedTable* table : {&windows, &contents, &groups, &lists}) {
    out.Text(table->bytes());
  }
  out.Items(exported);
  for (const ExportedTable& table : stacks) {
    out.Text(table.bytes());
  }
  return out.bytes();
}

bool KeyExporter::Import(std::string_view bytes,
                         std::vector<uint64_t>& keys) try {
  WireReader in(bytes);
  const auto import_texts = [&](StringTable& table) {
    return ImportTable(in.Text(),
                       [&](std::string_view text) { return table.Add(text); });
  };
  const auto import_lists = [&](StringTable& table,
                                const std::vector<uint32_t>& items) {
    return ImportTable(in.Text(), [&](std::string_view text) {
      return table.Add(
          Translated(text, [&](uint32_t item) { return items[item]; }));
    });
  };
  const std::vector<uint32_t> windows = import_texts(windows_);
  const std::vector<uint32_t> contents = import_texts(tables_.contents);
  const std::vector<uint32_t> groups = import_lists(tables_.groups, contents);
  const std::vector<uint32_t> lists = import_lists(tables_.lists, groups);
  keys = in.Items<uint64_t>();
  const size_t words = tables_.key_words();
  for (size_t at = 0; at < keys.size(); at += words) {
    KeyTables::SetList(&keys[at], lists[KeyTables::ListIn(&keys[at])]);
  }
  for (int thread = 0; thread < tables_.threads(); ++thread) {
    const std::vector<uint32_t> stacks =
        ImportTable(in.Text(), [&](std::string_view text) {
          std::string stack(text);
          KeyTables::ExchangeWindow(
              stack, windows[KeyTables::ExchangeWindow(stack, 0)]);
          return tables_.AddStack(thread, stack);
        });
    for (size_t at = 0; at < keys.size(); at += words) {
      KeyTables::SetStack(&keys[at], thread,
                          stacks[KeyTables::StackIn(&keys[at], thread)]);
    }
  }
  return true;
} catch (const std::exception&) {
  return false;  // A table is full.
}

uint64_t KeyExporter::HashOfGroup(uint32_t group) {
  uint64_t& hash = Remembered(group_hashes_, group);
  if (hash == 0) {
    for (const uint32_t content : tables_.groups.Items<uint32_t>(group)) {
      hash = HashAfter(hash, tables_.contents[content]);
    }
  }
  return hash;
}

uint64_t KeyExporter::HashOfStack(int thread, uint32_t stack) {
  uint64_t& hash = Remembered(stack_hashes_[thread], stack);
  if (hash == 0) {
    std::string bytes(tables_.stacks[thread][stack]);
    const uint32_t window = KeyTables::ExchangeWindow(bytes, 0);
    hash = HashAfter(HashAfter(0, windows_[window]), bytes);
  }
  return hash;
}

void KeyExporter::Hash(const uint64_t* keys, std::span<uint64_t> hashes) {
  std::vector<uint64_t> parts;
  for (uint64_t& hash : hashes) {
    parts.clear();
    for (int thread = 0; thread < tables_.threads(); ++thread) {
      parts.push_back(HashOfStack(thread, KeyTables::StackIn(keys, thread)));
    }
    for (const uint32_t group :
         tables_.lists.Items<uint32_t>(KeyTables::ListIn(keys))) {
      parts.push_back(HashOfGroup(group));
    }
    hash = HashAfter(0, BytesOf(std::span(parts)));
    keys += tables_.key_words();
  }
}

}  // namespace cq::kernel
