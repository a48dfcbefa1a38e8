#!/bin/sh
# Runs R CMD check on the source package from `make dist`, as CRAN would but with no network. A warning fails too.

set -eu
tarball=$PWD/dimorphia_$(sed -n 's/^Version: //p' DESCRIPTION).tar.gz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The build must work from nothing, as it does for a user.
unset CARGO_TARGET_DIR
export _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false
R CMD check --as-cran --no-manual "$tarball" ||
  { tail -n 50 dimorphia.Rcheck/00install.out dimorphia.Rcheck/tests/*.fail; exit 1; }
! grep -E '^Status:.*(WARNING|ERROR)' dimorphia.Rcheck/00check.log
