#!/bin/sh
# Prints the linker's flags. Exporting only the entry point lets it drop the unused half of the Rust libraries.

case $(uname -s) in
  Linux) echo '-Wl,--gc-sections -Wl,--exclude-libs,ALL -Wl,--strip-debug' ;;
  Darwin) echo '-Wl,-dead_strip' ;;
esac
