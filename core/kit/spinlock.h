// A lock that is taken and released within one step. Steps are atomic, so it
// excludes nothing; it checks that the real code would be atomic too.
//
//   const cq::Spinlock cq_lock_{"cq_lock"};
//   const cq::Spinlock flush_lock_{"flush_lock"};
//   MyDriver() { flush_lock_.Guards("flush_list", state.flush_list); }
//
//   const cq::Hold hold(flush_lock_);
//   state.flush_list.PushBack(qp);
//
// A guarded field that changes while its lock is not held breaks
// `guarded-by-lock`. Locks must nest in the order in which they are declared,
// or they break `lock-order`. Both properties come with the first lock.

#ifndef CQCHECK_CORE_KIT_SPINLOCK_H_
#define CQCHECK_CORE_KIT_SPINLOCK_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/note.h"
#include "core/kit/outside_state.h"
#include "core/kit/profile.h"
#include "core/kit/property.h"
#include "core/kit/registry.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

namespace internal {

// Compares the guarded fields with copies whenever a lock is taken or released,
// so it sees every change without help from the code that makes it.
class LockChecker final : public StepChecker {
 public:
  static LockChecker& Get() {
    std::unique_ptr<StepChecker>& checker = TheRegistry().lock_checker;
    if (checker == nullptr) {
      const AllocationScope paused(false);
      checker = std::make_unique<LockChecker>();
    }
    return static_cast<LockChecker&>(*checker);
  }

  int AddLock(Where where) {
    Assert(context->declarations != nullptr && locks_ < 64,
           "a model has at most 64 spinlocks, all made by its constructor",
           where);
    return locks_++;
  }

  void AddField(int lock, const char* name, std::span<const std::byte> bytes,
                Where where) {
    Assert(context->declarations != nullptr,
           "Guards() belongs in the model's constructor", where);
    const AllocationScope paused(false);
    const std::vector<std::byte> room(bytes.size());
    fields_.push_back({lock, name, bytes, where, room, room});
  }

  bool held(int lock) const { return (held_ >> lock & 1) != 0; }

  void Acquire(int lock, const char* name, Where where) {
    CheckFields();
    guarded_.Exercise();
    if (held_ != 0) {
      ordered_.Check(!held(lock), "a lock is taken twice", name, where);
      ordered_.Check(held_ >> lock >> 1 == 0,
                     "a lock is taken under one that is declared after it",
                     name, where);
    }
    held_ |= uint64_t{1} << lock;
  }

  void Release(int lock) {
    CheckFields();
    held_ &= ~(uint64_t{1} << lock);
  }

  void AssertHeld(int lock, const char* name, Where where) const {
    guarded_.Check(held(lock), "a lock is not held where it must be", name,
                   where);
  }

  void BeforeSteps() override {
    held_ = 0;
    for (GuardedField& field : fields_) {
      field.at_start.assign(field.bytes.begin(), field.bytes.end());
      field.seen = field.at_start;
    }
  }

  void AfterStep() override {
    CheckFields();
    ordered_.Check(held_ == 0, "a step ends with a lock held", "",
                   {"operator()"});
    held_ = 0;
    for (GuardedField& field : fields_) {
      field.seen = field.at_start;
    }
  }

 private:
  struct GuardedField {
    int lock;
    const char* name;
    std::span<const std::byte> bytes;
    Where declared;
    std::vector<std::byte> at_start;
    std::vector<std::byte> seen;
  };

  void CheckFields() {
    for (GuardedField& field : fields_) {
      const std::span<const std::byte> now = field.bytes;
      if (context->phase == abi::Phase::kBody && !context->peeking &&
          std::memcmp(now.data(), field.seen.data(), now.size()) != 0) {
        guarded_.Check(
            held(field.lock), "a field is changed without its lock", field.name,
            {"operator()", field.declared.file, field.declared.line});
        field.seen.assign(now.begin(), now.end());
      }
    }
  }

  const Property guarded_{
      "guarded-by-lock",
      {.rule = "A field that a lock guards is used only under that lock.",
       .situation = "a lock is taken"}};
  const Property ordered_{
      "lock-order",
      {.rule = "Locks nest in the order in which they are declared, and each "
               "is released.",
       .situation = "a lock is taken under another",
       .may_never_arise = true}};
  std::vector<GuardedField> fields_;
  int locks_ = 0;
  uint64_t held_ = 0;
};

}  // namespace internal

class Spinlock {
 public:
  // Not explicit, so that an array of locks is a list of their names.
  // NOLINTNEXTLINE(google-explicit-constructor)
  Spinlock(const char* name, Where where = Where::Here())
      : name_(name), index_(internal::LockChecker::Get().AddLock(where)) {}

  // `field` is part of the state. Call this in the model's constructor.
  template <typename T>
  void Guards(const char* name, const T& field,
              Where where = Where::Here()) const {
    internal::LockChecker::Get().AddField(
        index_, name, std::as_bytes(std::span(&field, 1)), where);
  }

  void Acquire(Where where = Where::Here()) const {
    Note("takes ", name_);
    internal::LockChecker::Get().Acquire(index_, name_, where);
  }

  void Release() const { internal::LockChecker::Get().Release(index_); }

  // For a read, which leaves nothing to compare: as lockdep_assert_held().
  void AssertHeld(Where where = Where::Here()) const {
    internal::LockChecker::Get().AssertHeld(index_, name_, where);
  }

 private:
  const char* name_;
  int index_;
};

// Holds a lock until the end of its scope.
class [[nodiscard]] Hold {
 public:
  explicit Hold(const Spinlock& lock, Where where = Where::Here())
      : lock_(lock) {
    lock.Acquire(where);
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() noexcept(false) { lock_.Release(); }

 private:
  const Spinlock& lock_;
};

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_SPINLOCK_H_
