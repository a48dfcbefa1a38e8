#!/bin/sh
# Builds the source package, with its vignettes, its Rust crates and their licences, in the current folder.

set -eu
package=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# R CMD build copies everything before it reads .Rbuildignore, and .build/ is large.
mkdir "$work/dimorphia"
tar --exclude=./.build --exclude=./.git -cf - . | tar -C "$work/dimorphia" -xf -
cd "$work/dimorphia"

cargo vendor --quiet --locked --manifest-path src/rust/Cargo.toml "$work/vendor" >/dev/null
mkdir -p inst
{
  echo "The Rust crates in src/rust/vendor.tar.xz belong to their authors. Each has its licence beside it there."
  echo
  for manifest in "$work"/vendor/*/Cargo.toml; do
    awk -F'"' '
      /^\[/ { in_package = ($0 == "[package]") }
      in_package { found[$1] = $2 }
      END { print found["name = "], found["version = "] ": " found["license = "] ", " found["repository = "] }
    ' "$manifest"
  done
} > inst/COPYRIGHTS

cd "$work"
R CMD build dimorphia

# The crates go in afterwards, so that building the vignettes could reuse what is already compiled.
tarball=$(echo dimorphia_*.tar.gz)
rm -rf dimorphia
tar -xzf "$tarball"
tar -cJf dimorphia/src/rust/vendor.tar.xz vendor
Rscript -e "tar('$tarball', 'dimorphia', compression = 'gzip', tar = 'internal')"
mv "$tarball" "$package"
