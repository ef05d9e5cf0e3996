/* windows.h, less the macros that have the names of ordinary struct fields. */
#ifndef PT_WIN32_H
#define PT_WIN32_H

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#undef near
#undef far

#endif
