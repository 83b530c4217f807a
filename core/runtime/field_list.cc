#include "core/runtime/field_list.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace cq {
namespace {

static_assert(std::endian::native == std::endian::little,
              "fields are read and packed as little-endian words");

uint64_t ValueOf(const abi::Field& field) {
  uint64_t value = 0;
  std::memcpy(&value, field.address, field.bytes);
  return value;
}

class FieldCollector final : public abi::FieldVisitor {
 public:
  FieldCollector(Instance& instance, bool layout)
      : object_(instance.program().Object().data()),
        state_(instance.context().state),
        layout_(layout) {}

  std::vector<FlatField> Take() { return std::move(fields_); }

  bool WantsLayout() const override { return layout_; }

  void EnterField(const char* name) override {
    lengths_.push_back(path_.size());
    absl::StrAppend(&path_, path_.empty() ? "" : ".", name);
  }

  void EnterElement(int index) override {
    lengths_.push_back(path_.size());
    absl::StrAppend(&path_, "[", index, "]");
  }

  void Leave() override {
    path_.resize(lengths_.back());
    lengths_.pop_back();
  }

  void Visit(const abi::Field& field) override {
    const auto* address = static_cast<const std::byte*>(field.address);
    if (address < state_.data() || address >= state_.data() + state_.size()) {
      throw std::logic_error("the field " + path_ + " is not in the state");
    }
    if (std::cmp_greater(std::bit_width(field.max), field.bytes * 8)) {
      throw std::logic_error(absl::StrCat("the type of the field ", path_,
                                          " cannot hold ", field.max));
    }
    fields_.push_back(
        {path_, static_cast<size_t>(address - object_), ValueOf(field), field});
    if (field.in_use && fields_.back().value > field.max) {
      throw std::logic_error(OutOfRange(fields_.back(), fields_.back().value));
    }
  }

  void Miscounted(int members, int declared) override {
    throw std::logic_error(
        absl::StrCat(path_.empty() ? "the state" : path_, " has ", members,
                     " members, but Fields() declares ", declared,
                     "; a forgotten field would merge states that differ"));
  }

 private:
  const std::byte* object_;
  std::span<const std::byte> state_;
  bool layout_;
  std::string path_;
  std::vector<size_t> lengths_;
  std::vector<FlatField> fields_;
};

class ByteWriter final : public abi::FieldVisitor {
 public:
  std::string Take() { return std::move(bytes_); }

  bool WantsLayout() const override { return false; }
  bool WantsPaths() const override { return false; }
  void Visit(const abi::Field& field) override {
    bytes_.append(static_cast<const char*>(field.address), field.bytes);
  }
  void Miscounted(int /*members*/, int /*declared*/) override {
    throw std::logic_error("Fields() does not declare every member");
  }

 private:
  std::string bytes_;
};

template <typename Visitor>
auto Collect(Instance& instance, Visitor visitor)
    -> absl::StatusOr<decltype(visitor.Take())> {
  CQ_RETURN_IF_ERROR(
      instance.Call([&] { instance.program().VisitFields(visitor); }));
  return visitor.Take();
}

}  // namespace

absl::StatusOr<std::vector<FlatField>> ListLayout(Instance& instance) {
  CQ_ASSIGN_OR_RETURN(
      std::vector<FlatField> fields,
      Collect(instance, FieldCollector(instance, /*layout=*/true)));
  for (const FlatField& field : fields) {
    if (field.offset % field.declared.bytes != 0) {
      return BrokenModel(absl::StrCat("the field ", field.path,
                                      " is not aligned; do not pack structs"));
    }
  }
  std::ranges::sort(fields, {}, &FlatField::offset);
  const auto twin = std::ranges::adjacent_find(fields, {}, &FlatField::offset);
  if (twin != fields.end()) {
    return BrokenModel(absl::StrCat("the fields ", twin->path, " and ",
                                    (twin + 1)->path, " are the same member"));
  }
  return fields;
}

absl::StatusOr<std::vector<FlatField>> ListContents(Instance& instance) {
  return Collect(instance, FieldCollector(instance, /*layout=*/false));
}

absl::StatusOr<std::string> ContentBytes(Instance& instance) {
  return Collect(instance, ByteWriter());
}

std::string OutOfRange(const FlatField& field, uint64_t value) {
  return absl::StrCat("the field ", field.path, " is ", value,
                      ", but its range is 0 to ", field.declared.max);
}

}  // namespace cq
