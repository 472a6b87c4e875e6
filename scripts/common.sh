# What the scripts share. Source it; it runs nothing.
# shellcheck shell=bash disable=SC2034

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
BUILD=$ROOT/build/release
BIN=$BUILD/bin
# Outside the checkout, so that every clone on this machine reuses it. Deleting it costs only time.
CACHE=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/opserve-dev
VENV=$CACHE/venv
TOOLS=$CACHE/tools

say() { printf '\n==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$(basename "$0")" "$*" >&2
  exit 1
}

in_ci() { [[ ${CI:-} == true ]]; }

# usage STATUS: prints the comment at the top of the running script, and exits.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
  exit "$1"
}

# The cores, or fewer where memory is short: a compiler that reads gRPC's headers takes about 1 GiB.
parallel_jobs() {
  awk -v cores="$(nproc)" '/^MemAvailable:/ {
    fit = int($2 / 2^20); print (fit < 1 ? 1 : fit < cores ? fit : cores)
  }' /proc/meminfo
}

# alone COMMAND...: lets scripts that run side by side take turns in $BUILD.
alone() {
  mkdir -p "$BUILD"
  flock "$BUILD" "$@"
}

# configure [CMAKE_OPTION...]
configure() {
  alone cmake -S "$ROOT" --preset release --log-level=WARNING "$@" >/dev/null
}

# build TARGET...
build() {
  alone cmake --build "$BUILD" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(parallel_jobs)}" \
    --target "$@"
}

# The first Clang that has its runtime libraries. Version 14 cannot compile libstdc++'s ranges.
find_clang() {
  local version
  for version in 22 19 18; do
    if command -v "clang++-$version" >/dev/null &&
      [[ -n $(find "$("clang++-$version" -print-resource-dir)/" -name 'libclang_rt.fuzzer*') ]]; then
      echo "$version"
      return
    fi
  done
  die "it needs clang and libclang-rt of one version: 22, 19 or 18"
}

# A sanitizer's option for naming the frames of a report. Clang's own tool is in a large package.
symbolizer_option() {
  echo "external_symbolizer_path=$(command -v llvm-symbolizer || command -v addr2line)"
}

# build_sanitized asan|tsan TARGET...
build_sanitized() {
  local clang
  "$ROOT/scripts/install-packages" runtime pocl build test fuzz
  clang=$(find_clang)
  say "Building with $1"
  cmake -S "$ROOT" --preset "$1" --log-level=WARNING --no-warn-unused-cli \
    -DCMAKE_C_COMPILER="clang-$clang" -DCMAKE_CXX_COMPILER="clang++-$clang" >/dev/null
  BUILD=$ROOT/build/$1 build "${@:2}"
}

# Makes $VENV hold the Python tools of the tests and linters, and links it as build/venv.
install_python_tools() {
  local lists=("$ROOT"/*/requirements.txt) wanted
  wanted=$(/usr/bin/python3 --version && cat "${lists[@]}")
  if [[ $wanted != "$(cat "$VENV/installed" 2>/dev/null)" ]]; then
    say "Installing Python tools into $VENV"
    /usr/bin/python3 -m venv --system-site-packages "$VENV"
    "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check \
      "${lists[@]/#/--requirement=}"
    echo "$wanted" >"$VENV/installed"
  fi
  mkdir -p "$ROOT/build"
  [[ -e $ROOT/build/venv ]] || ln -sfn "$VENV" "$ROOT/build/venv"
}

# Prepares for a part of the Python tests. $OPSERVE_BIN names programs to use instead of building.
prepare_python_tests() {
  if [[ -n ${OPSERVE_BIN:-} ]]; then
    BIN=$(realpath "$OPSERVE_BIN")
  elif [[ -f $BUILD/build.ninja ]]; then
    build opserved >&2
  else
    "$ROOT/scripts/build"
  fi
  [[ -d $VENV ]] || "$ROOT/scripts/install-packages" test
  install_python_tools
  cd "$ROOT" || exit
  export OPSERVE_BIN=$BIN OPSERVE_TEST_CACHE=$CACHE/programs PYTHONPATH=$ROOT/client/python
}

# install_conda_tools FOLDER PACKAGE...: adds these programs of conda-forge to the end of PATH.
# Without micromamba it fails in CI. Elsewhere it says so, and the checks that need them are skipped.
install_conda_tools() {
  local folder=$1 wanted=${*:2}
  PATH=$PATH:$folder/bin
  [[ $wanted != "$(cat "$folder/installed" 2>/dev/null)" ]] || return 0
  if command -v micromamba >/dev/null; then
    say "Installing $wanted into $folder"
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "${@:2}" >/dev/null
    echo "$wanted" >"$folder/installed"
  elif in_ci; then
    die "CI needs micromamba, to install from conda-forge: $wanted"
  else
    say "There is no micromamba, so checks are skipped where PATH lacks one of: $wanted"
  fi
}

# Unless it is set, makes $OPSERVE_EXPORTER a Python with PyTorch, timm and transformers.
install_exporter() {
  local exporter=$CACHE/exporter
  [[ -z ${OPSERVE_EXPORTER:-} ]] || return 0
  (install_conda_tools "$exporter" python=3.12 pip pytorch-cpu 'torchvision=*=cpu*')
  [[ -d $exporter ]] || return 0
  export OPSERVE_EXPORTER=$exporter/bin/python
  if [[ ! -e $exporter/complete ]]; then
    "$OPSERVE_EXPORTER" -m pip install --quiet onnxscript timm transformers
    touch "$exporter/complete"
  fi
}

# Those of scripts/tools.txt.
install_check_tools() {
  local packages
  mapfile -t packages < <(grep '^[a-z]' "$ROOT/scripts/tools.txt")
  install_conda_tools "$TOOLS" "${packages[@]}"
}

# start_server LOG [FLAG...]: starts opserved on a free loopback port, and sets SERVER to its
# address and SERVER_DEVICE to what it computes on. The caller arranges for stop_server.
start_server() {
  local log=$1 ready='listening on ([^ ]+) \(([^'$'\n'']*)\)'
  : >"$log"
  "$BIN/opserved" --listen=127.0.0.1:0 "${@:2}" >>"$log" 2>&1 &
  SERVER_PID=$!
  until [[ $(<"$log") =~ $ready ]]; do
    kill -0 "$SERVER_PID" 2>/dev/null || die "the server did not start: $(<"$log")"
    sleep 0.05
  done
  SERVER=${BASH_REMATCH[1]}
  SERVER_DEVICE=${BASH_REMATCH[2]}
}

stop_server() {
  if [[ -n ${SERVER_PID:-} ]] && kill "$SERVER_PID" 2>/dev/null; then
    wait "$SERVER_PID" || true
  fi
  SERVER_PID=
}
