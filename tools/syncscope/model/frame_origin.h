/* Recognizes stack frames that belong to a system library, and not to the program itself. */
#ifndef SYNCSCOPE_MODEL_FRAME_ORIGIN_H
#define SYNCSCOPE_MODEL_FRAME_ORIGIN_H

#include <stdbool.h>

/* The function's name in the frame that lies between a signal handler and what it interrupted. */
#define SIGNAL_FRAME_NAME "[signal handler called]"

/* These take the path of a module. */
bool is_libc(const char *module);
bool is_shared_libsync(const char *module);
bool is_lock_library(const char *module); /* of C++, Abseil or OpenMP */

/* The standard library of C++ or Rust, a sanitizer's interceptor, or libsync's C++ header. */
bool is_language_runtime(const char *function, const char *file);

#endif
