#!/usr/bin/env bash
# Usage: model_file_test.sh PROGRAM COMPILER
#
# Model files as users meet them: the cache, the compiler's errors, broken
# models, and traces that travel.
program=$1
compiler=$2
# Only clang finds undefined behaviour and uninitialised variables.
is_clang() { [[ $("$compiler" --version) == *clang* ]]; }
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=scripts/expect.bash
source "$here/../scripts/expect.bash"

cqcheck() { "$program" "$@"; }

# A stand-in for the compiler that notes each build.
export CQCHECK_CXX="$scratch/my compiler" BUILDS="$scratch/builds" compiler
cat >"$CQCHECK_CXX" <<'END'
#!/usr/bin/env bash
[[ $* != *\ -shared\ * ]] || echo "$*" >>"$BUILDS"
exec "$compiler" "$@"
END
chmod +x "$CQCHECK_CXX"
: >"$BUILDS"

# built COUNT PROFILE: so many builds of it have been started so far.
built() {
  local count
  count=$(grep -c -- "-DCQCHECK_$2" "$BUILDS") || true
  ((count == $1)) || fail "$count builds of $2, not $1"
}

# Any name stays one word, and no shell reads it.
model="my drivers/a; \$b 'c'.cc"
mkdir -p 'my drivers/loader'
cp "$here/faulty_model.cc" "$model"
cp "$here/faulty_limit.h" 'my drivers/loader/'

echo 'Two first runs share the cache, and a third builds nothing.'
cqcheck describe "$model" >/dev/null &
exits 0 cqcheck describe "$model"
wait $!
: >"$BUILDS"
exits 0 cqcheck check "$model"
[[ ! -s $BUILDS ]] || fail 'it was built again'

echo 'A broken model is exit 2, with the action and the steps.'
broken() {
  exits 2 cqcheck check "$model" --threads 1 --set "fault=$1"
  says 'the model is broken' "${@:2}"
}
broken crashes crashed finish prepare
broken loops 'endless loop' finish prepare
broken spins_idly 'endless loop' finish prepare
broken global "the variable 'finished'" finish prepare
broken static "calls'" 'belongs in State' finish prepare
broken heap 'memory on the heap' finish prepare
broken strays 'a member of the model' finish prepare
broken forgets 'Fields()'
broken wraps bytes 300 finish prepare
if is_clang; then
  broken overflows 'a signed sum overflows' finish prepare
  broken shifts 'a shift is out of range' finish prepare
  broken overruns 'no element' finish prepare
fi
broken duty_in_action 'PendingIf() belongs in Observe()' finish prepare
broken check_in_guard "checked only in an action's body" prepare

echo 'An edit to a header is seen.'
sed -i 's/kLimit = 3/kLimit = 2/' 'my drivers/loader/faulty_limit.h'
exits 1 cqcheck check "$model"
says 'the count is too large'
built 1 COMPACT
built 1 WIDE
built 0 SYMBOLIC
exits 1 cqcheck prove "$model" --out proof
built 1 SYMBOLIC

echo 'Traces work when copied, when moved, and from elsewhere.'
mkdir known
cp cqcheck-out/*/small-*.trace known/small.trace
exits 1 cqcheck fuzz "$model" --first --jobs 1 --out night
cd ..
mv 'my work' moved
exits 0 cqcheck replay --regress moved/{known,proof,night/findings}
exits 0 cqcheck check "moved/$model" --known moved/known
exits 1 cqcheck fuzz "moved/$model" --first --jobs 1 --out moved/night
cd moved
exits 0 cqcheck minimize known/small.trace -o short.trace
exits 1 cqcheck replay short.trace
built 2 WIDE

echo 'Errors name their cause.'
printf '#include "core/kit.h"\n\nstruct Empty {};\nCQCHECK_MODEL(Empty)\n' >bad.cc
exits 2 cqcheck check bad.cc
says 'bad.cc:4: the model does not compile'
printf 'int Read(bool set) {\n  int value;\n  if (set) value = 1;\n  return value;\n}\n' \
  >uninitialised.cc
exits 2 cqcheck check uninitialised.cc
if is_clang; then
  says 'uninitialised.cc:3: the model does not compile' 'uninitialized'
fi
: >empty.cc
exits 2 cqcheck check empty.cc
says 'empty.cc has no CQCHECK_MODEL()'
exits 2 cqcheck check absent.cc
says 'cannot read absent.cc'
exits 2 cqcheck check bad
says 'name its file, bad.cc'
CQCHECK_CXX=absent exits 2 cqcheck check bad.cc
says 'apt-get install'

echo 'new overwrites nothing, and a copy is the model itself.'
exits 2 cqcheck new empty
says 'exists already'
[[ ! -s empty.cc ]] || fail 'it was overwritten'
exits 0 cqcheck new copy --from mlx5-umr
exits 0 cqcheck describe mlx5-umr
original=${output#*$'\n'}
exits 0 cqcheck describe copy.cc
says "${original##*$'\n\n'}"
