# shellcheck shell=bash
# Gives the tests a kernel tree, whether they were given a folder or an archive.

# unpacked TREE: prints its path or, for an archive, that of the part which the
# tests need.
unpacked() {
  if [[ -d $1 ]]; then
    echo "$1"
    return
  fi
  mkdir "${scratch:?}/original"
  # Of the rest, configuring needs only the Kconfig files.
  tar -xf "$1" -C "$scratch/original" --strip-components=1 --wildcards \
    --no-wildcards-match-slash '*/Makefile' '*/Kbuild' '*/arch/x86' \
    '*/drivers/net/ethernet/'{hisilicon,mellanox/mlx5,microsoft,pensando} \
    '*/drivers/infiniband' '*/include' '*/kernel' '*/lib' '*/scripts' '*/tools/include' \
    '*/tools/memory-model' '*/Documentation/litmus-tests' \
    --wildcards-match-slash '*/Kconfig*' || return
  echo "$scratch/original"
}
