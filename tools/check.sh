#!/bin/sh
# Builds the source package and runs R CMD check on it. A warning fails too.

set -eu
package=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# R CMD build copies everything before it reads .Rbuildignore, and .build/ is large.
mkdir "$work/dimorphia"
tar -C "$package" --exclude=./.build --exclude=./.git -cf - . | tar -C "$work/dimorphia" -xf -
cd "$work"
R CMD build dimorphia
R CMD check --no-manual dimorphia_*.tar.gz || { tail -n 50 dimorphia.Rcheck/00install.out dimorphia.Rcheck/tests/*.fail; exit 1; }
! grep -E '^Status:.*(WARNING|ERROR)' dimorphia.Rcheck/00check.log
