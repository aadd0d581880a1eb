/* What the library does when it is loaded and unloaded, and around a fork. */
#include <stdlib.h>
#include <string.h>

#include <sync/impl/layout.h>

#include "copies/forward.h"
#include "microlock/handoff.h"
#include "parkinglot/fork.h"
#include "parkinglot/membarrier.h"
#include "parkinglot/membarrier_switch.h"
#include "platform/thread.h"
#include "primitives/once.h"
#include "runtime/group.h"
#include "wait/callout.h"
#include "wait/observers.h"
#include "wait/offer.h"
#include "wait/spin_history.h"

uint8_t sync_is_primary;

#ifdef __ELF__
#define LAYOUT_QUOTE(text) #text
#define LAYOUT_TEXT_OF(macro) LAYOUT_QUOTE(macro)

/* The note that sync/impl/layout.h describes. It is here because every static link has this file.
 */
/* clang-format off */
__asm__(".pushsection .note.libsync, \"a\", %note\n"
        ".balign 4\n"
        ".long 2f - 1f, 4, " LAYOUT_TEXT_OF(SYNC_IMPL_LAYOUT_VERSION) "\n"
        "1: .asciz \"" SYNC_IMPL_LAYOUT_NOTE "\"\n"
        "2: .balign 4\n"
        ".long sync_layout - .\n"
        ".popsection");
/* clang-format on */
#endif

static void before_fork(void)
{
    sync_fork_prepare();
    sync_lock_withdraw_offers();
}

static void forget_parents_threads(void)
{
    sync_membarrier_switch_reset();
    sync_observers_forget_callers();
    sync_callouts_forget();
    sync_spin_forget();
    sync_offers_forget();
    sync_lock_forget_offers();
    sync_once_forget_runners();
}

static bool membarrier_wanted(void)
{
#ifdef SYNC_NO_AUTO_MEMBARRIER
    return false;
#else
    const char *setting = getenv("LIBSYNC_MEMBARRIER");

    /* An unrecognized value turns it off, which is always safe. */
    return !setting || !*setting || strcmp(setting, "1") == 0;
#endif
}

/*
 * Locks work even before this constructor has run. It does the set-up that is unsafe or too slow
 * inside a lock call: dlopen and pthread_atfork may allocate, and registering for membarrier is
 * slow once there are threads. The priority puts it ahead of the program's own constructors in a
 * static link.
 */
__attribute__((constructor(101))) static void on_load(void)
{
    if (!sync_copy_load()) {
        SYNC_IMPL_STORE(&sync_impl_has_tasks, true, RELAXED); /* only the primary would know */
        return;
    }
    SYNC_IMPL_STORE(&sync_is_primary, true, RELAXED);
    sync_fork_init(forget_parents_threads);
    if (sync_at_fork(before_fork, sync_fork_finish_in_parent, sync_fork_finish_in_child) != 0)
        sync_platform_die("pthread_atfork", NULL, -1, "out of memory");
    if (membarrier_wanted())
        (void)sync_membarrier_enable();
    sync_membarrier_choose_inline_path();
    sync_observers_add_preloaded();
}

/* This also runs at exit, while other threads may still use the locks. */
__attribute__((destructor(101))) static void on_unload(void)
{
    sync_mutator_delete_key();
    sync_copy_unload();
}
