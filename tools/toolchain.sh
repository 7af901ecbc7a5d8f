# shellcheck shell=bash
# Sourced by the scripts beside it. Installs what is missing into .toolchain/, with progress on stderr only.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
toolchain=$root/.toolchain
chdb_version=26.7.3-stable.1

say() { printf 'chgate: %s\n' "$*" >&2; }

# escape_spaces PATH FILE...: the installer writes PATH into GCC's spec files, where a bare space ends an argument.
escape_spaces() {
  local path=$1 file text
  shift
  for file; do
    text=$(<"$file")
    rm "$file"
    printf '%s\n\n' "${text//"$path"/"${path// /\\ }"}" >"$file"
  done
}

# need_environment NAME FILE: makes .toolchain/NAME from FILE, unless it was made from the same text.
need_environment() {
  local prefix=$toolchain/$1 file=$root/$2 installer
  cmp -s "$file" "$prefix/made-from.yml" && return
  installer=$(command -v micromamba || command -v mamba || command -v conda) || {
    say "install micromamba, mamba or conda first: it fetches the compiler and the libraries"
    exit 1
  }
  say "installing $2 into .toolchain/$1"
  rm -rf "$prefix"
  "$installer" env create --quiet --yes --prefix "$prefix" --file "$file" >&2
  if [[ $1 == build ]]; then
    # The ANTLR runtime's package carries parts of an older GoogleTest, which overwrite the real one's.
    "$installer" install --quiet --yes --prefix "$prefix" --channel conda-forge --force-reinstall --no-deps gtest=1.17 >&2
    escape_spaces "$prefix" "$prefix"/lib/gcc/*/*/*specs
  fi
  cp "$file" "$prefix/made-from.yml"
}

need_compiler() {
  need_environment build environment.yml
  export PATH=$toolchain/build/bin:$PATH
}

has_engine() { [[ -n ${CHGATE_LIBCHDB:-} || -f $toolchain/chdb/$chdb_version ]]; }

need_engine() {
  has_engine && return
  local platform=linux-x64-gnu
  [[ $(uname -m) == aarch64 ]] && platform=linux-arm64-gnu
  say "installing the embedded engine (chDB $chdb_version)"
  mkdir -p "$toolchain/chdb"
  (
    cd "$toolchain/chdb" || exit
    archive=$(npm pack --silent "@chdb/lib-$platform@$chdb_version")
    tar -xzf "$archive" --strip-components=1 package/libchdb.so
    rm "$archive"
    touch "$chdb_version"
  )
}

need_node_modules() {
  cmp -s "$root/package-lock.json" "$root/node_modules/made-from.json" && return
  say "installing the MCP clients and the JavaScript linter"
  (cd "$root" && npm ci --silent --no-audit --no-fund --ignore-scripts >&2)
  cp "$root/package-lock.json" "$root/node_modules/made-from.json"
}

# configure FOLDER [CMAKE OPTIONS...]
configure() {
  local folder=$1
  shift
  cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG" -DCMAKE_PREFIX_PATH="$toolchain/build" \
    -DCMAKE_CXX_COMPILER="$toolchain/build/bin/g++" -DCMAKE_LINKER_TYPE=MOLD "$@" >&2
}

# build [TARGETS...]
build() {
  [[ -f $root/build/build.ninja ]] || configure "$root/build"
  ninja -C "$root/build" -j "$(nproc)" "$@" >&2
}
