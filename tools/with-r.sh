#!/bin/sh
# Runs a command with R and the packages for a purpose, and first installs whatever is missing.
#
#   sh tools/with-r.sh use|develop|bench COMMAND...

set -eu
purpose=$1
shift

if [ "$purpose" = bench ]; then
  specification=bench/environment.yml
  home="$PWD/.build/bench"
else
  specification=environment.yml
  home="$PWD/.build/main"
fi
PATH="$PATH:$HOME/.cargo/bin"

if conda=$(command -v micromamba || command -v conda); then
  if ! cmp -s "$specification" "$home/installed.yml"; then
    echo "Installing R and its packages from $specification" >&2
    rm -rf "$home"
    mkdir -p "$home/library"
    "$conda" env create --quiet --yes --prefix "$home/conda" --file "$specification" >&2
    cp "$specification" "$home/installed.yml"
  fi
  # Packages built for another R must not be found.
  unset R_HOME
  export R_LIBS="$home/library" R_LIBS_USER="$home/library"
  case $conda in
    *micromamba) exec "$conda" run --prefix "$home/conda" "$@" ;;
    *) exec "$conda" run --no-capture-output --prefix "$home/conda" "$@" ;;
  esac
elif command -v Rscript >/dev/null; then
  mkdir -p "$home/system-library"
  export R_LIBS="$home/system-library${R_LIBS:+:$R_LIBS}"
  Rscript tools/dependencies.R "$purpose"
  exec "$@"
else
  cat >&2 <<TEXT
dimorphia needs R, and found none. Install one of these, and run this again:
  - R 4.3 or newer (https://www.r-project.org), or
  - micromamba or conda, which will then fetch R into .build/.
TEXT
  exit 1
fi
