#include "report/schedule_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/frame_origin.h"
#include "report/describe.h"
#include "report/escape.h"
#include "report/units.h"

enum {
    FRAMES_SHOWN = 2 /* the innermost one is often only a helper function */
};

static const char *action_text(enum event_kind action)
{
    switch (action) {
    case EVENT_IS_PREEMPTED:
        return "is preempted at";
    case EVENT_IS_PREEMPTED_AFTER:
        return "is preempted just after";
    case EVENT_IS_PREEMPTED_AT_END:
        return "is preempted just before it ends";
    case EVENT_BLOCKS:
        return "blocks at";
    case EVENT_YIELDS:
        return "yields at";
    case EVENT_ENDS_TURN:
        return "comes to the end of its turn at";
    case EVENT_SPINS:
        return "spins at";
    case EVENT_ENDS:
        return "ends";
    case EVENT_WAKES_A_LATER_WAITER:
        return "wakes a waiter that was not the first, at";
    case EVENT_READS_STALE:
        return "reads an old value at";
    case EVENT_STORES_EARLY:
        return "stores a value that is overwritten at once, at";
    case EVENT_FAILS_SPURIOUSLY:
        return "has a weak compare-and-swap fail spuriously at";
    case EVENT_TIMES_OUT:
        return "comes to the end of its sleep or timeout";
    case EVENT_WAKES_SPURIOUSLY:
        return "wakes spuriously";
    case EVENT_IS_INTERRUPTED:
        return "gets EINTR";
    default:
        return "runs";
    }
}

static bool is_program_frame(const struct finding_frame *frame)
{
    return !is_language_runtime(frame->function, frame->file) && !is_libc(frame->module) &&
           !starts_with(base_name(frame->module), "libstdc++") && !is_shared_libsync(frame->module);
}

static void put_frame(FILE *out, const char *separator, const struct finding_frame *frame)
{
    (void)fputs(separator, out);
    put_function(out, frame->function);
    if (frame->line) {
        (void)fputc(' ', out);
        put_escaped(out, base_name(frame->file), ESCAPE_CONTROLS);
        (void)fprintf(out, ":%" PRIu32, frame->line);
    }
}

/* A thread may be in library code alone, as when std::thread destroys its arguments. */
static void put_call_site(FILE *out, const struct finding_stack *stack)
{
    size_t shown = 0;

    for (size_t i = 0; i < stack->depth && shown < FRAMES_SHOWN; i++) {
        if (is_program_frame(&stack->frames[i]))
            put_frame(out, shown++ ? ", from " : " ", &stack->frames[i]);
    }
    if (stack->depth == 0)
        (void)fputs(" an unknown place", out);
    else if (!shown)
        put_frame(out, " ", stack->frames);
}

static void put_thread(FILE *out, const struct thread_ref *thread)
{
    struct memory_region memory = {0};

    put_escaped(out, describe_thread(&memory, thread), ESCAPE_CONTROLS);
    region_free(&memory);
}

static void put_unseen_store(FILE *out, const struct schedule_switch *step)
{
    (void)fputs("; it misses the store of ", out);
    put_thread(out, step->unseen_store->other);
    (void)fputs(" at", out);
    put_call_site(out, &step->unseen_store->stack);
    (void)fputs("\n      It would see that store with ", out);
    if (step->lacks_release) {
        (void)fputs("a release at", out);
        put_call_site(out, &step->lacks_release->stack);
    }
    if (step->lacks_acquire) {
        (void)fputs(step->lacks_release ? " and an acquire at" : "an acquire at", out);
        put_call_site(out, &step->lacks_acquire->stack);
    }
    if (!step->lacks_release && !step->lacks_acquire)
        (void)fputs("seq_cst on both, or with a seq_cst fence after the one and before the other",
                    out);
}

static void put_switch(FILE *out, const struct schedule_switch *step)
{
    const bool continues = (step->next ? step->next->id : 0) == step->thread->id;

    put_thread(out, step->thread);
    (void)fprintf(out, " %s", action_text(step->action));
    if (step->action != EVENT_ENDS && step->action != EVENT_IS_PREEMPTED_AT_END)
        put_call_site(out, &step->stack);
    if (step->unseen_store)
        put_unseen_store(out, step);
    if (!continues) {
        (void)fputs("; ", out);
        put_thread(out, step->next);
        (void)fprintf(out, " %s", step->wakeup ? action_text(step->wakeup->kind) : "runs");
    } else if (step->wakeup) {
        (void)fprintf(out, ", and %s", action_text(step->wakeup->kind));
    }
}

void print_schedule(const struct finding_schedule *schedule, FILE *out)
{
    if (!schedule)
        return;
    if (schedule->count)
        (void)fputs("\nsyncscope: the schedule:\n", out);
    for (size_t i = 0; i < schedule->count; i++) {
        (void)fprintf(out, "%4zu. ", i + 1);
        put_switch(out, &schedule->switches[i]);
        (void)fputc('\n', out);
    }
    if (schedule->unlisted)
        (void)fprintf(
            out, "      Left out: %s, as when a thread blocks or ends.\n",
            format_amount((uint64_t)schedule->unlisted, "other switch", "other switches").text);
    if (schedule->count)
        (void)fputc('\n', out);
}
