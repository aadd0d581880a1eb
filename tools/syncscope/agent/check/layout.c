/* The description of the checker's records that model/checker_layout.h defines. */
#include "agent/check/alarms.h"
#include "agent/check/threads.h"
#include "model/checker_layout.h"

#define THREAD(field) offsetof(struct checked_thread, field)
#define HOLD(field) offsetof(struct hold, field)

AGENT_HIDDEN __attribute__((used)) const struct checker_layout checker_layout = {
    &newest_record,
    &alarm_process,
    {THREAD(next), THREAD(state), THREAD(who.id), THREAD(holds), THREAD(hold_count),
     THREAD(wait_stack.depth), THREAD(waits), RECORD_ALIVE, RECORD_EXITED, RECORD_LOST,
     THREAD(as_fiber.fiber)},
    {sizeof(struct open_wait), offsetof(struct open_wait, address),
     offsetof(struct open_wait, mode)},
    {sizeof(struct hold), HOLD(address), HOLD(mode), HOLD(site), HOLD(serial), HOLD(object)},
    {offsetof(struct lock_mode, kind), offsetof(struct lock_mode, bit),
     offsetof(struct lock_mode, reads)},
    offsetof(struct known_object, serial),
    {offsetof(struct stack, interned.key), offsetof(struct stack, interned.key_size)},
    {sizeof(struct code_address), offsetof(struct code_address, module),
     offsetof(struct code_address, address)},
    {offsetof(struct loaded_module, function)},
};

#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)

/* clang-format off */
__asm__(".pushsection .note.syncscope, \"a\", %note\n"
        ".balign 4\n"
        ".long 2f - 1f, 4, " TEXT_OF(CHECKER_LAYOUT_VERSION) "\n"
        "1: .asciz \"" CHECKER_LAYOUT_NOTE "\"\n"
        "2: .balign 4\n"
        ".long checker_layout - .\n"
        ".popsection");
/* clang-format on */
