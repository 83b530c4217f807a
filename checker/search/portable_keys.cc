#include "checker/search/portable_keys.h"

#include <bit>
#include <cstring>

#include "core/key_words.h"

namespace cq {

static_assert(std::endian::native == std::endian::little,
              "A key's padding must be its last bytes");

std::string PortableKeys::Encode(std::span<const uint64_t> keys) const {
  if (translator_ != nullptr) {
    return translator_->Export(keys);
  }
  const size_t count = keys.size() / words_;
  // Whole words run past each key's end, into room that the next one takes.
  std::string bytes(count * bytes_ + sizeof(uint64_t), '\0');
  WithKeyWords(words_, [&, stride = bytes_](auto words) {
    char* const out = bytes.data();
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(out + i * stride, &keys[i * words], words * sizeof(uint64_t));
    }
  });
  bytes.resize(count * bytes_);
  return bytes;
}

bool PortableKeys::Decode(std::string_view bytes,
                          std::vector<uint64_t>& keys) const {
  if (translator_ != nullptr) {
    return translator_->Import(bytes, keys);
  }
  keys.resize(bytes.size() / bytes_ * words_);
  const uint64_t mask = ~uint64_t{0} >> (words_ * 64 - bytes_ * 8);
  WithKeyWords(words_, [&, stride = bytes_](auto words) {
    const size_t padded = words * sizeof(uint64_t);
    uint64_t* key = keys.data();
    size_t at = 0;
    for (; at + padded <= bytes.size(); at += stride, key += words) {
      std::memcpy(key, &bytes[at], padded);
      key[words - 1] &= mask;
    }
    for (; at + stride <= bytes.size(); at += stride, key += words) {
      key[words - 1] = 0;
      std::memcpy(key, &bytes[at], stride);
    }
  });
  return true;
}

void PortableKeys::Hash(const uint64_t* keys,
                        std::span<uint64_t> hashes) const {
  if (translator_ != nullptr) {
    translator_->Hash(keys, hashes);
    return;
  }
  WithKeyWords(words_, [&](auto words) {
    for (uint64_t& out : hashes) {
      uint64_t hash = 0;
      for (size_t i = 0; i < words; ++i) {
        hash = (hash ^ *keys++) * 0xbf58476d1ce4e5b9;
        hash ^= hash >> 31;
      }
      hash *= 0x94d049bb133111eb;
      out = hash ^ hash >> 32;
    }
  });
}

}  // namespace cq
