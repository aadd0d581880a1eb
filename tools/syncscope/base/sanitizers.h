/* Detects ASan and TSan, and wraps ASan's poisoning. Without a sanitizer it compiles to nothing. */
#ifndef SYNCSCOPE_BASE_SANITIZERS_H
#define SYNCSCOPE_BASE_SANITIZERS_H

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define ASAN_FORBID(address, size) __asan_poison_memory_region(address, size)
#define ASAN_ALLOW(address, size) __asan_unpoison_memory_region(address, size)
#else
#define ASAN_FORBID(address, size) ((void)0)
#define ASAN_ALLOW(address, size) ((void)0)
#endif

#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define WITH_THREAD_SANITIZER 1
#else
#define WITH_THREAD_SANITIZER 0
#endif

#endif
