// The symbols of the vendors' own libraries that the preloaded library stands
// in for. What they make is recorded like any other queue. Where they let the
// program go round libibverbs, the log says so.

#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <cerrno>
#include <cstring>
#include <type_traits>

#include "recordings/log/words.h"
#include "recordings/recorder/objects.h"
#include "recordings/recorder/originals.h"
#include "recordings/recorder/shadows.h"

namespace cq::recorder {
namespace {

// A program may look for one of these functions, and find ours, without having
// the vendor's library.
template <typename Result, typename... Parameters, typename... Arguments>
Result CallIfAny(Result (*original)(Parameters...), Arguments... arguments) {
  if (original != nullptr) {
    return original(arguments...);
  }
  errno = EOPNOTSUPP;
  if constexpr (std::is_pointer_v<Result>) {
    return nullptr;
  } else {
    return EOPNOTSUPP;
  }
}

#define CQ_CALL(vendor, name, ...) \
  CallIfAny(CQ_ORIGINAL_IN("lib" #vendor ".so.1", name), __VA_ARGS__)

// The start of mlx5dv_obj, mlx4dv_obj and manadv_obj, whose flags agree too.
struct DirectObjects {
  ibv_qp* qp;
  void* qp_out;
  ibv_cq* cq;
};

int NoteDirectAccess(int ret, const void* objects, uint64_t types,
                     uint64_t other_queues) {
  if (ret != 0) {
    return ret;
  }
  DirectObjects direct;
  std::memcpy(&direct, objects, sizeof(direct));
  if ((types & (MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ | other_queues)) != 0) {
    SendBlindSpot(BlindSpot::kDirectAccess,
                  (types & MLX5DV_OBJ_QP) != 0 ? direct.qp : nullptr,
                  (types & MLX5DV_OBJ_CQ) != 0 ? direct.cq : nullptr);
  }
  return ret;
}

struct Mlx5Shadow {
  ibv_qp_ex* qp;
  mlx5dv_qp_ex original;
};

template <auto kBuilder, int kOpcode, typename... Arguments>
void BuildForMlx5(mlx5dv_qp_ex* vendor_qp, Arguments... arguments) {
  auto& shadow = ShadowOf<Mlx5Shadow>(vendor_qp);
  if (kOpcode == recordings::kNoCode) {
    SendBlindSpot(BlindSpot::kDirectAccess, &shadow.qp->qp_base);
    ShadowOf<QpShadow>(shadow.qp).batch_is_empty = false;
  } else {
    AnnounceBuilt(shadow.qp, kOpcode);
  }
  (shadow.original.*kBuilder)(vendor_qp, arguments...);
}

template <auto kBuilder, int kOpcode>
void HookMlx5Builder(mlx5dv_qp_ex& qp, Mlx5Shadow& shadow) {
  const std::remove_reference_t<decltype(qp.*kBuilder)> ours =
      BuildForMlx5<kBuilder, kOpcode>;
  Hook(qp.*kBuilder, shadow.original.*kBuilder, ours);
}

void HookMlx5Builders(mlx5dv_qp_ex& qp, Mlx5Shadow& shadow) {
  using Qp = mlx5dv_qp_ex;
  using recordings::kMkeyCode;
  HookMlx5Builder<&Qp::wr_mr_interleaved, kMkeyCode>(qp, shadow);
  HookMlx5Builder<&Qp::wr_mr_list, kMkeyCode>(qp, shadow);
  HookMlx5Builder<&Qp::wr_mkey_configure, kMkeyCode>(qp, shadow);
  HookMlx5Builder<&Qp::wr_memcpy, recordings::kMemcpyCode>(qp, shadow);
  // Its opcode and flags are in the device's own format.
  HookMlx5Builder<&Qp::wr_raw_wqe, recordings::kNoCode>(qp, shadow);
}

bool HasUnknownBuilders(const mlx5dv_qp_init_attr* attributes) {
  constexpr uint64_t kKnown =
      MLX5DV_QP_EX_WITH_MR_INTERLEAVED | MLX5DV_QP_EX_WITH_MR_LIST |
      MLX5DV_QP_EX_WITH_MKEY_CONFIGURE | MLX5DV_QP_EX_WITH_RAW_WQE |
      MLX5DV_QP_EX_WITH_MEMCPY;
  return attributes != nullptr &&
         (attributes->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS) !=
             0 &&
         (attributes->send_ops_flags & ~kKnown) != 0;
}

// efadv_qp_init_attr. The oldest headers that we build with call `flags`
// reserved.
struct EfaQpAttributes {
  uint64_t comp_mask;
  uint32_t driver_qp_type;
  uint16_t flags;
};

}  // namespace

// Only mlx5's header is included, since the others are newer than some of the
// releases that we build with, or differ between them.
extern "C" {

ibv_context* mlx5dv_open_device(ibv_device* device, mlx5dv_context_attr* attr) {
  ibv_context* context = CQ_CALL(mlx5, mlx5dv_open_device, device, attr);
  Watch(context);
  return context;
}

ibv_cq_ex* mlx5dv_create_cq(ibv_context* context, ibv_cq_init_attr_ex* cq_attr,
                            mlx5dv_cq_init_attr* mlx5_cq_attr) {
  return RecordCq(context, cq_attr, [&] {
    return CQ_CALL(mlx5, mlx5dv_create_cq, context, cq_attr, mlx5_cq_attr);
  });
}

ibv_cq_ex* efadv_create_cq(ibv_context* context,
                           ibv_cq_init_attr_ex* attributes, void* own,
                           uint32_t size) {
  return RecordCq(context, attributes, [&] {
    return CQ_CALL(efa, efadv_create_cq, context, attributes, own, size);
  });
}

ibv_qp* mlx5dv_create_qp(ibv_context* context, ibv_qp_init_attr_ex* qp_attr,
                         mlx5dv_qp_init_attr* mlx5_qp_attr) {
  ibv_qp* qp = RecordQp(qp_attr, [&] {
    return CQ_CALL(mlx5, mlx5dv_create_qp, context, qp_attr, mlx5_qp_attr);
  });
  if (qp != nullptr && HasUnknownBuilders(mlx5_qp_attr)) {
    SendBlindSpot(BlindSpot::kUnknownBuilder, qp);
  }
  return qp;
}

ibv_qp* mlx4dv_create_qp(ibv_context* context, ibv_qp_init_attr_ex* attributes,
                         void* own) {
  return RecordQp(attributes, [&] {
    return CQ_CALL(mlx4, mlx4dv_create_qp, context, attributes, own);
  });
}

ibv_qp* hnsdv_create_qp(ibv_context* context, ibv_qp_init_attr_ex* attributes,
                        void* own) {
  return RecordQp(attributes, [&] {
    return CQ_CALL(hns, hnsdv_create_qp, context, attributes, own);
  });
}

ibv_qp* efadv_create_driver_qp(ibv_pd* pd, ibv_qp_init_attr* attributes,
                               uint32_t type) {
  return RecordQp(attributes, [&] {
    return CQ_CALL(efa, efadv_create_driver_qp, pd, attributes, type);
  });
}

ibv_qp* efadv_create_qp_ex(ibv_context* context,
                           ibv_qp_init_attr_ex* attributes,
                           EfaQpAttributes* own, uint32_t size) {
  // With this flag, a WRITE with immediate completes a receive never posted.
  constexpr uint16_t kUnsolicitedReceives = 1;
  ibv_qp* qp = RecordQp(attributes, [&] {
    return CQ_CALL(efa, efadv_create_qp_ex, context, attributes, own, size);
  });
  if (qp != nullptr && own != nullptr && size >= sizeof(*own) &&
      (own->flags & kUnsolicitedReceives) != 0) {
    SendBlindSpot(BlindSpot::kOtherReceives, qp);
  }
  return qp;
}

mlx5dv_qp_ex* mlx5dv_qp_ex_from_ibv_qp_ex(ibv_qp_ex* qp) {
  mlx5dv_qp_ex* vendor_qp = CQ_CALL(mlx5, mlx5dv_qp_ex_from_ibv_qp_ex, qp);
  if (vendor_qp != nullptr && IdOf<QpShadow>(qp) != 0) {
    const QueueGuard guard(ShadowOf<QpShadow>(qp).sends);
    auto& shadow = ShadowOf<Mlx5Shadow>(vendor_qp);
    shadow.qp = qp;
    HookMlx5Builders(*vendor_qp, shadow);
  }
  return vendor_qp;
}

ibv_wq* mlx5dv_create_wq(ibv_context* context, ibv_wq_init_attr* wq_init_attr,
                         mlx5dv_wq_init_attr* mlx5_wq_attr) {
  ibv_wq* wq =
      CQ_CALL(mlx5, mlx5dv_create_wq, context, wq_init_attr, mlx5_wq_attr);
  if (wq != nullptr) {
    SendBlindSpot(BlindSpot::kOtherReceives);
  }
  return wq;
}

int mlx5dv_init_obj(mlx5dv_obj* obj, uint64_t obj_type) {
  return NoteDirectAccess(CQ_CALL(mlx5, mlx5dv_init_obj, obj, obj_type), obj,
                          obj_type, MLX5DV_OBJ_SRQ | MLX5DV_OBJ_RWQ);
}

int mlx4dv_init_obj(void* objects, uint64_t types) {
  return NoteDirectAccess(CQ_CALL(mlx4, mlx4dv_init_obj, objects, types),
                          objects, types, /*other_queues=*/UINT64_MAX);
}

int manadv_init_obj(void* objects, uint64_t types) {
  return NoteDirectAccess(CQ_CALL(mana, manadv_init_obj, objects, types),
                          objects, types, /*other_queues=*/UINT64_MAX);
}

int efadv_query_qp_wqs(ibv_qp* qp, void* sends, void* receives, uint32_t size) {
  const int ret = CQ_CALL(efa, efadv_query_qp_wqs, qp, sends, receives, size);
  if (ret == 0) {
    SendBlindSpot(BlindSpot::kDirectAccess, qp);
  }
  return ret;
}

int efadv_query_cq(ibv_cq* cq, void* attributes, uint32_t size) {
  const int ret = CQ_CALL(efa, efadv_query_cq, cq, attributes, size);
  if (ret == 0) {
    SendBlindSpot(BlindSpot::kDirectAccess, nullptr, cq);
  }
  return ret;
}

// Most DEVX objects have no completions. Those that do need a CQ, which is made
// here or has been through mlx5dv_init_obj().
mlx5dv_devx_obj* mlx5dv_devx_obj_create(ibv_context* context, const void* in,
                                        size_t inlen, void* out,
                                        size_t outlen) {
  constexpr uint16_t kCreateCq = 0x400;
  mlx5dv_devx_obj* object =
      CQ_CALL(mlx5, mlx5dv_devx_obj_create, context, in, inlen, out, outlen);
  uint16_t command = 0;
  if (object != nullptr && inlen >= sizeof(command)) {
    std::memcpy(&command, in, sizeof(command));
  }
  if (be16toh(command) == kCreateCq) {
    SendBlindSpot(BlindSpot::kDirectAccess);
  }
  return object;
}

int mlx5dv_devx_qp_modify(ibv_qp* qp, const void* in, size_t inlen, void* out,
                          size_t outlen) {
  SendBlindSpot(BlindSpot::kVendorCommand, qp);
  return CQ_CALL(mlx5, mlx5dv_devx_qp_modify, qp, in, inlen, out, outlen);
}

// A send that is cancelled succeeds without reaching the peer.
int mlx5dv_qp_cancel_posted_send_wrs(mlx5dv_qp_ex* mqp, uint64_t wr_id) {
  ibv_qp_ex* qp = ShadowOf<Mlx5Shadow>(mqp).qp;
  SendBlindSpot(BlindSpot::kVendorCommand,
                qp != nullptr ? &qp->qp_base : nullptr);
  return CQ_CALL(mlx5, mlx5dv_qp_cancel_posted_send_wrs, mqp, wr_id);
}

}  // extern "C"

}  // namespace cq::recorder
