// A kit model whose state is loaded from keys and packed into keys: what
// expanding and inspecting have in common.

#ifndef CQCHECK_CORE_RUNTIME_PACKED_INSTANCE_H_
#define CQCHECK_CORE_RUNTIME_PACKED_INSTANCE_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/kit/abi.h"
#include "core/runtime/choice_enumerator.h"
#include "core/runtime/field_list.h"
#include "core/runtime/instance.h"
#include "core/runtime/packer.h"
#include "core/system.h"

namespace cq {

struct PackedInstance {
  PackedInstance(std::unique_ptr<Instance> model, std::vector<FlatField> layout,
                 const ExpanderOptions& options)
      : instance(std::move(model)),
        context(instance->context()),
        packer(instance->program().Object(), context.state, std::move(layout),
               options.portable ? CpuKind::kPortable : BestCpu()),
        words((packer.key_bits() + 63) / 64),
        reduces(options.reduce &&
                ((options.own_reductions &&
                  instance->description().has_own_reductions) ||
                 !instance->description().reductions.empty())),
        own_reductions(options.own_reductions),
        observes(instance->program().CanObserve()) {
    context.symmetric = options.symmetric;
  }

  int64_t Draw(const abi::Choice& choice) {
    if (context.phase != abi::Phase::kBody || context.peeking) [[unlikely]] {
      ThrowBadChoice(choice, "is drawn outside an action's body");
    }
    return choices.Draw(choice);
  }

  void Reduce() {
    if (reduces) {
      instance->program().Reduce(own_reductions);
    }
  }

  // The key of the reduced state. The packer's parent is restored.
  Key TakeKey() {
    Reduce();
    Key key(words + 1);
    packer.TakeKey(key.data());
    key.pop_back();
    return key;
  }

  std::unique_ptr<Instance> instance;
  abi::Context& context;
  Packer packer;
  const int words;
  const bool reduces;
  const bool own_reductions;
  const bool observes;
  ChoiceEnumerator choices;
};

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_PACKED_INSTANCE_H_
