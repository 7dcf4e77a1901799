// The build puts this in front of each of the library's sources, and hides every other symbol. So
// the library exports the functions of its public header alone, whatever the linker.
#pragma GCC visibility push(default)
#include "ktrace2fxt.h"
#pragma GCC visibility pop
