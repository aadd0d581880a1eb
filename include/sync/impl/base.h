/*
 * Linkage for the public headers.
 *
 * Names that start with sync_impl_ or SYNC_IMPL_ exist for the inline fast paths. They are part of
 * the ABI, but not of the API: do not use them, nor the macros in this file.
 */
#ifndef SYNC_IMPL_BASE_H
#define SYNC_IMPL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SYNC_IMPL_BEGIN extern "C" {
#define SYNC_IMPL_END }
#else
/* clang-format off */
/* Some hosts want declarations first in a block, or a prototype before each exported function. */
#define SYNC_IMPL_BEGIN \
    _Pragma("GCC diagnostic push") \
    _Pragma("GCC diagnostic ignored \"-Wdeclaration-after-statement\"") \
    _Pragma("GCC diagnostic ignored \"-Wmissing-declarations\"") \
    _Pragma("GCC diagnostic ignored \"-Wmissing-prototypes\"")
#define SYNC_IMPL_END _Pragma("GCC diagnostic pop")
/* clang-format on */
#endif

#if defined(_WIN32) && defined(SYNC_IMPL_BUILD_DLL)
#define SYNC_API __declspec(dllexport)
#elif defined(_WIN32)
/*
 * Without dllimport, the same object file links to the DLL or to the static library. MinGW's
 * compilers reach external data through a pointer, which its linkers point into the DLL.
 */
#define SYNC_API
#elif defined(SYNC_IMPL_BUILD_STATIC)
/* A static copy is hidden, so that the dynamic linker never mixes its symbols with another's. */
#define SYNC_API __attribute__((visibility("hidden")))
#else
#define SYNC_API __attribute__((visibility("default")))
#endif

/* Without constant folding, gcc would inline the branches for other widths and warn of them. */
#ifdef __OPTIMIZE__
#define SYNC_IMPL_INLINE static inline __attribute__((always_inline, unused))
#else
#define SYNC_IMPL_INLINE static inline __attribute__((unused))
#endif

/* One file of the library compiles each public inline function into a symbol, for bindings. */
#ifdef SYNC_IMPL_EXPORT_INLINES
#define SYNC_INLINE SYNC_API
#else
#define SYNC_INLINE SYNC_IMPL_INLINE
#endif

/*
 * For functions that a fast path may call every time, such as notify without membarrier.
 * Bypassing the PLT saves a jump into a shared library.
 */
#if __has_attribute(noplt) && defined(__ELF__)
#define SYNC_IMPL_HOT __attribute__((noplt))
#else
#define SYNC_IMPL_HOT
#endif

/*
 * libsync's futex waits have this as their unused second address, so that tools can recognize them.
 */
#define SYNC_IMPL_FUTEX_MARK 0x636e7973L

/*
 * Put it after a call that may report to observers. It prevents a tail call, which would remove the
 * function that held the lock from the stack trace.
 */
#define SYNC_IMPL_KEEP_FRAME() __asm__ volatile("")

#ifdef SYNC_CHECKED
#define SYNC_IMPL_IS_CHECKED true
#define SYNC_IMPL_IF_CHECKED(call) (call)
#else
#define SYNC_IMPL_IS_CHECKED false
#define SYNC_IMPL_IF_CHECKED(call) ((void)0)
#endif

#define SYNC_IMPL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SYNC_IMPL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define SYNC_IMPL_MUST_USE __attribute__((warn_unused_result))

#define SYNC_IMPL_PASTE_EXPANDED(a, b) a##b
#define SYNC_IMPL_PASTE(a, b) SYNC_IMPL_PASTE_EXPANDED(a, b)

/* A new name at each use. __LINE__ would not do for two guards in one macro. */
#if defined(__clang__) && __clang_major__ >= 22
/* clang-format off */
#define SYNC_IMPL_GUARD_NAME \
    _Pragma("clang diagnostic push") \
    _Pragma("clang diagnostic ignored \"-Wunknown-warning-option\"") \
    _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
    SYNC_IMPL_PASTE(sync_impl_guard_, __COUNTER__) \
    _Pragma("clang diagnostic pop")
/* clang-format on */
#else
#define SYNC_IMPL_GUARD_NAME SYNC_IMPL_PASTE(sync_impl_guard_, __COUNTER__)
#endif

#endif
