// Finds the field that each load, store and call refers to, such as
// "siw_qp.attrs.state".
//
// Types are intact only before the optimiser runs, and only debug locations
// survive it. So each such instruction gets a column number of its own, and a
// table maps "FUNCTION:LINE:COLUMN" to the name.

#ifndef CQCHECK_KERNEL_LLVM_FIELD_NAMES_H_
#define CQCHECK_KERNEL_LLVM_FIELD_NAMES_H_

#include <map>
#include <string>

#include "llvm/IR/Module.h"

namespace cq::kernel {

using FieldNames = std::map<std::string, std::string>;

// The module must have been compiled with types and without columns.
FieldNames NameFields(llvm::Module& module);

// Puts the entries that calls still refer to in the section .cq_fields, as
// lines of "KEY NAME".
void EmitFieldNames(llvm::Module& module, const FieldNames& names);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_FIELD_NAMES_H_
