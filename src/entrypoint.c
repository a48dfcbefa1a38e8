// R looks for this symbol. Calling Rust from it also stops the linker from dropping the library.

#include <R_ext/Rdynload.h>

void R_init_dimorphia_extendr(DllInfo *dll);

void R_init_dimorphia(DllInfo *dll) {
  R_init_dimorphia_extendr(dll);
}
