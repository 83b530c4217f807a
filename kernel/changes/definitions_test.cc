// Tests the advice on which files define a name, on a made-up tree.

#include "kernel/changes/definitions.h"

#include "gtest/gtest.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq::kernel {
namespace {

TEST(DefinitionsTest, NamesEachFileThatDefinesANameForOthers) {
  const ScratchFolder tree;
  const auto write = [&](const char* path, const char* text) {
    ASSERT_TRUE(WriteFileAtomically(tree / path, text).ok());
  };
  write("lib/one.c",
        "int plain(int a,\n\tint b)\n{\n\treturn called(a);\n}\n"
        "struct thing *\nsplit(void)\n{\n}\n"
        "unsigned long table[4] = {0};\r\n"
        "DEFINE_PER_CPU(int, each);\n"
        "MAKES(made)\nEXPORT_SYMBOL_GPL(made);\n"
        "void twice(void) {}\n");
  write("mm/two.c",
        "static int plain(void) {}\n"
        "static inline int\nsplit(void) {}\n"
        "extern unsigned long table[4];\n"
        "int called(int a);\n"
        "struct made *other(void) {}\n"
        "void twice(void) {}\n");
  write("vendor/near.c", "int near;\n");
  write("sound/far.c", "int far;\n");
  EXPECT_EQ(ListDefinitions(tree.path(), {"vendor/driver.c"},
                            {"called", "each", "far", "made", "near", "plain",
                             "split", "table", "twice"}),
            "\n  (no C file found): called, far"
            "\n  lib/one.c: each, made, plain, split, table"
            "\n  lib/one.c or mm/two.c: twice"
            "\n  vendor/near.c: near");
}

}  // namespace
}  // namespace cq::kernel
