// The store against a map, whole and in parts.

#include "checker/search/state_store.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <vector>

namespace cq {
namespace {

constexpr uint64_t kAllHashBits = ~uint64_t{0};

// Keys whose words each take one of `values` values.
class RandomKeys {
 public:
  RandomKeys(int key_bits, uint64_t values)
      : key_bits_(key_bits), values_(values), random_(key_bits) {}

  Key Next() {
    Key key((key_bits_ + 63) / 64);
    for (uint64_t& word : key) {
      word = random_() % values_ * 0x9e3779b97f4a7c15;
    }
    key.back() >>= -key_bits_ & 63;
    return key;
  }

 private:
  int key_bits_;
  uint64_t values_;
  std::mt19937_64 random_;
};

class CheckedStore {
 public:
  CheckedStore(int key_bits, uint64_t limit_bytes, uint64_t hash_mask,
               int threads = 1)
      : budget_(limit_bytes), store_(key_bits, budget_, pool_, hash_mask) {
    pool_.UseThreads(threads);
  }

  const StateStore& store() const { return store_; }

  // False if the store is full.
  bool AddSome(RandomKeys& source, size_t count) {
    std::vector<Key> batch(count);
    std::vector<uint64_t> words;
    for (Key& key : batch) {
      key = source.Next();
      words.insert(words.end(), key.begin(), key.end());
    }
    std::vector<StateId> ids;
    const bool added = store_.Add(words, ids);
    for (size_t i = 0; added && i < count; ++i) {
      EXPECT_EQ(ids[i], ids_.try_emplace(batch[i], ids_.size()).first->second);
    }
    EXPECT_EQ(store_.size(), ids_.size());
    return added;
  }

  void ExpectSameAsMap(RandomKeys& source) const {
    for (const auto& [key, id] : ids_) {
      ASSERT_EQ(store_.KeyOf(id), key);
      ASSERT_EQ(store_.Find(key), id);
    }
    for (int i = 0; i < 100; ++i) {
      const Key key = source.Next();
      ASSERT_EQ(store_.Find(key).has_value(), ids_.contains(key));
    }
  }

 private:
  MemoryBudget budget_;
  ThreadPool pool_;
  StateStore store_;
  std::map<Key, StateId> ids_;
};

TEST(StateStore, NumbersKeysOfEveryLengthAsAMapDoes) {
  for (const int key_bits : {1, 40, 64, 65, 128, 150, 200, 449, 640}) {
    for (const uint64_t hash_mask : {kAllHashBits, uint64_t{0xff} << 56}) {
      SCOPED_TRACE(::testing::Message() << key_bits << " bits, " << hash_mask);
      RandomKeys source(key_bits, key_bits < 200 ? 60 : 3);
      CheckedStore checked(key_bits, uint64_t{1} << 30, hash_mask);
      for (size_t count = 0; count < 240; count += 7) {
        ASSERT_TRUE(checked.AddSome(source, count));
      }
      checked.ExpectSameAsMap(source);
    }
  }
}

TEST(StateStore, HoldsMoreKeysThanFitWholeIfTheirPartsRepeat) {
  constexpr uint64_t kLimitBytes = 2 << 20;
  for (const int key_bits : {700, 768, 830}) {
    RandomKeys source(key_bits, 3);
    CheckedStore checked(key_bits, kLimitBytes, kAllHashBits);
    while (checked.store().size() <= kLimitBytes / (key_bits / 8)) {
      ASSERT_TRUE(checked.AddSome(source, 500));
    }
    checked.ExpectSameAsMap(source);
  }
}

TEST(StateStore, KeepsKeysWholeIfTheirPartsDoNotRepeat) {
  constexpr uint64_t kLimitBytes = 1400 << 10;
  RandomKeys source(256, uint64_t{1} << 40);
  CheckedStore checked(256, kLimitBytes, kAllHashBits);
  while (checked.AddSome(source, 100)) {
  }
  // In parts, each would take 40 bytes and a slot in three tables.
  EXPECT_GT(checked.store().size(), kLimitBytes / (40 + 3 * 64 / 12));
  checked.ExpectSameAsMap(source);
}

TEST(StateStore, SeveralThreadsGiveTheNumbersOfOne) {
  for (const int key_bits : {40, 150, 700}) {
    for (const int threads : {2, 5}) {
      SCOPED_TRACE(::testing::Message() << key_bits << " bits, " << threads);
      RandomKeys source(key_bits, key_bits == 40    ? 9000
                                  : key_bits == 150 ? 25
                                                    : 3);
      // The longest keys come to be kept in parts.
      CheckedStore checked(key_bits, 4 << 20, kAllHashBits, threads);
      for (const size_t count : {1, 5000, 9000, 3, 7000}) {
        ASSERT_TRUE(checked.AddSome(source, count));
      }
      checked.ExpectSameAsMap(source);
    }
  }
}

}  // namespace
}  // namespace cq
