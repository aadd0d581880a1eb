#include "report/finding_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/frame_origin.h"
#include "report/describe.h"
#include "report/escape.h"
#include "report/finding_summary.h"
#include "report/units.h"

/* The text is cut at these limits. The JSON has everything. */
enum {
    MAX_FRAMES = 24,
    MAX_THREADS = 32,
    MAX_GROUPS = 200, /* of equal stacks, in a list of all threads */
};

/* Escapes the line, since it may have names from the program in it, and adds a newline. */
__attribute__((format(printf, 2, 3))) static void put_line(FILE *out, const char *format, ...)
{
    struct memory_region memory = {0};
    va_list arguments;

    va_start(arguments, format);
    put_escaped(out, region_vformat(&memory, format, arguments), ESCAPE_CONTROLS);
    va_end(arguments);
    (void)fputc('\n', out);
    region_free(&memory);
}

static void put_frame(FILE *out, const struct finding_frame *frame)
{
    struct memory_region memory = {0};
    const char *function = describe_function(&memory, frame->function);
    const char *file = describe_file(frame->file);
    const char *module = base_name(frame->module);

    if (frame->line)
        put_line(out, "      %s%s%s:%" PRIu32, function, *file ? "  " : "", file, frame->line);
    else if (frame->is_logical && *file)
        put_line(out, "      %s  %s", function, file);
    else if (starts_with(function, module) /* as in "libfoo.so+0x1f0" */ ||
             strcmp(function, SIGNAL_FRAME_NAME) == 0)
        put_line(out, "      %s", function);
    else
        put_line(out, "      %s  %s", function, module);
    region_free(&memory);
}

static bool is_library_frame(const struct finding_stack *stack, size_t index)
{
    return index < stack->depth && frame_is_in_library(&stack->frames[index]);
}

/*
 * Of consecutive frames in a standard library, only the outermost is printed. Those that only start
 * the thread are left out.
 */
static void put_stack(FILE *out, const struct finding_stack *stack)
{
    size_t end = stack->depth;
    size_t at = 0;

    while (!stack->is_truncated && end > 0 && is_library_frame(stack, end - 1))
        end--;
    end = end ? end : stack->depth;
    for (size_t lines = 0; at < end && lines < MAX_FRAMES; at++, lines++) {
        while (is_library_frame(stack, at) && is_library_frame(stack, at + 1))
            at++;
        put_frame(out, &stack->frames[at]);
    }
    if ((stack->is_truncated && stack->depth) || at < end)
        put_line(out, "      ...");
}

static void put_wait_heading(FILE *out, struct memory_region *memory,
                             const struct thread_event *event, const char *other)
{
    const bool names_other =
        event->kind == EVENT_JOINS || (event->object && event->object->kind == KIND_CHILD);

    put_line(out, "    %s%s%s%s%s%s", describe_activity(memory, event),
             event->has_deadline ? ", with a timeout" : "",
             !event->other || names_other ? ""
             : event->is_inferred         ? ", probably because of "
                                          : ", because of ",
             event->other && !names_other ? other : "", event->stack.depth ? "," : "",
             event->stack.depth ? " at" : "");
}

static void put_event_heading(FILE *out, struct memory_region *memory,
                              const struct thread_event *event, const char *other)
{
    const char *object = describe_object(memory, event->object);
    const char *mode = event->reads ? " for reading" : "";
    const char *wake = is_semaphore(event->object) ? "post" : "signal";

    switch (event->kind) {
    case EVENT_HOLDS:
        put_line(out, "    holds %s%s%s", object, mode, event->stack.depth ? ", taken at" : "");
        break;
    case EVENT_WAITS_TO_DESTROY:
        put_line(out, "    destroys %s, and must wait for its waiters, at", object);
        break;
    case EVENT_WAITS:
    case EVENT_JOINS:
    case EVENT_RUNS:
    case EVENT_SLEEPS:
    case EVENT_CALLS:
    case EVENT_IS_STOPPED:
        put_wait_heading(out, memory, event, other);
        break;
    case EVENT_NEVER_WOKEN:
        put_line(out, "    there has been no %s", wake);
        break;
    case EVENT_WOKE_NOBODY:
        put_line(out, "    the last %s woke nobody, and came from %s at", wake, other);
        break;
    case EVENT_WOKE:
        put_line(out, "    the last %s came from %s at", wake, other);
        break;
    case EVENT_STORES:
    case EVENT_LOADS:
        put_line(out, "    %s %s, at", describe_access(event->kind), object);
        break;
    case EVENT_LACKS_RELEASE:
        put_line(out, "    then %s an atomic without a release, at",
                 event->modifies ? "modifies" : "stores to");
        break;
    case EVENT_LACKS_ACQUIRE:
        put_line(out, "    %s that atomic without an acquire, at",
                 event->modifies ? "modifies" : "loads");
        break;
    case EVENT_ALLOCATES:
        put_line(out, "    the block was allocated by %s%s", other,
                 event->stack.depth ? " at" : "");
        break;
    case EVENT_CRASHES:
    case EVENT_LOOPS:
        put_line(out, "    %s at", event_kind_name(event->kind));
        break;
    default:
        put_line(out, "    %s %s%s, at", event_kind_name(event->kind), object, mode);
    }
}

static bool waits_for_unknown_libsync_holder(const struct thread_event *event)
{
    return event->kind == EVENT_WAITS && !event->other && event->object &&
           kind_is_libsyncs(event->object->kind) && !kind_is_idle(event->object->kind);
}

static void put_event(FILE *out, const struct finding_thread *thread,
                      const struct thread_event *event)
{
    struct memory_region memory = {0};
    const bool is_self = event->other && event->other->id == thread->ref.id &&
                         !event->other->is_whole_process && !event->more_others;

    const bool is_unnamed =
        event->kind == EVENT_WAITS && event->other && !event->other->id && !event->other->is_main;

    put_event_heading(out, &memory, event,
                      is_unnamed ? "a thread that is gone"
                      : is_self  ? (thread->ref.id < 0 ? "this fiber" : "this thread")
                                 : describe_others(&memory, event));
    put_stack(out, &event->stack);
    if (waits_for_unknown_libsync_holder(event))
        put_line(out, "    its holder is known only in code that is built with -DSYNC_CHECKED");
    region_free(&memory);
}

static void put_thread_heading(FILE *out, const struct finding_thread *thread, size_t alike)
{
    static const char *const states[] = {
        [FINDING_THREAD_ALIVE] = "",
        [FINDING_THREAD_ENDED] = ", which has ended",
        [FINDING_THREAD_LOST_TO_FORK] = ", of the parent",
    };
    const struct thread_ref *ref = &thread->ref;
    struct memory_region memory = {0};

    (void)fputc('\n', out);
    put_line(out, "  %s%s%s%s%s%s",
             ref->id < 0 ? region_format(&memory, "Fiber 0x%s", ref->name)
                         : region_format(&memory, "Thread %" PRId32, ref->id),
             *ref->name && ref->id >= 0 ? region_format(&memory, " \"%s\"", ref->name) : "",
             ref->is_main ? ", the main thread" : "",
             ref->process ? region_format(&memory, " of process %" PRId32, ref->process) : "",
             states[thread->state],
             alike ? region_format(&memory, ", and %s more like it", format_count(alike).text)
                   : "");
    region_free(&memory);
}

/* `alike` is the number of other threads that this one stands for. */
static void put_thread(FILE *out, const struct finding_thread *thread, size_t alike)
{
    if (thread->state != FINDING_THREAD_ALIVE && thread->event_count == 0)
        return;
    put_thread_heading(out, thread, alike);
    for (size_t i = 0; i < thread->event_count; i++)
        put_event(out, thread, &thread->events[i]);
    if (thread->unlisted_holds)
        put_line(out, "    holds %s as well",
                 format_amount((uint64_t)thread->unlisted_holds, "other lock", "other locks").text);
    if (thread->event_count == 0)
        put_line(out, "    is not waiting for anything that syncscope sees");
}

static bool are_alike(const struct finding_thread *one, const struct finding_thread *other,
                      bool only_stacks)
{
    if (one->event_count != other->event_count)
        return false;
    for (size_t i = 0; i < one->event_count; i++) {
        if (only_stacks ? !same_stack(&one->events[i].stack, &other->events[i].stack)
                        : !same_event(&one->events[i], &other->events[i]))
            return false;
    }
    return true;
}

/*
 * Threads with the same events are printed once. So are those edges of a long lock-order cycle
 * that have the same stacks, though their locks differ.
 */
static void put_threads(FILE *out, const struct finding *finding)
{
    const bool only_stacks =
        finding->kind == FINDING_LOCK_ORDER && finding->thread_count > MAX_SPELLED_OUT_CYCLE;
    struct {
        const struct finding_thread *first;
        size_t others;
    } groups[MAX_THREADS] = {0};
    size_t count = 0;
    size_t left_out = 0;

    for (size_t i = 0; i < finding->thread_count; i++) {
        size_t group = 0;

        while (group < count && !are_alike(&finding->threads[i], groups[group].first, only_stacks))
            group++;
        if (group < count)
            groups[group].others++;
        else if (count < MAX_THREADS)
            groups[count++].first = &finding->threads[i];
        else
            left_out++;
    }
    for (size_t group = 0; group < count; group++)
        put_thread(out, groups[group].first, groups[group].others);
    if (left_out)
        (void)fprintf(out, "\n  --json has the other %s.\n",
                      format_amount(left_out, "thread", "threads").text);
}

/* Their stacks come from one inspection, in which equal stacks are one array. */
static bool are_in_one_group(const struct finding_thread *one, const struct finding_thread *other)
{
    if (one->event_count == 0 || other->event_count == 0)
        return false;

    const struct thread_event *first = &one->events[one->event_count - 1];
    const struct thread_event *second = &other->events[other->event_count - 1];

    return first->kind == second->kind && first->stack.frames == second->stack.frames &&
           one->event_count == other->event_count && one->is_idle == other->is_idle &&
           (one->ref.id < 0) == (other->ref.id < 0);
}

void print_other_threads(const struct finding *all, FILE *out)
{
    const struct finding_thread *end = all->threads + all->thread_count;
    const struct finding_thread *thread = all->threads;
    const struct finding_thread *last_group = NULL;

    while (thread < end && thread->is_shown_elsewhere)
        thread++;
    for (size_t groups = 0; thread < end && groups < MAX_GROUPS; groups++) {
        const struct finding_thread *first = thread;

        while (++thread < end && are_in_one_group(first, thread)) {
        }
        if (!last_group || last_group->is_idle != first->is_idle)
            (void)fprintf(out, "%s  %s:\n", last_group ? "\n" : "",
                          first->is_idle          ? "Threads that seem idle"
                          : first == all->threads ? "Threads"
                                                  : "Other threads");
        put_thread(out, first, (size_t)(thread - first - 1));
        last_group = first;
    }
    if (thread < end)
        (void)fprintf(out, "\n  --json has the other %s.\n",
                      format_amount((size_t)(end - thread), "thread", "threads").text);
    if (last_group)
        (void)fputc('\n', out);
}

void print_finding_threads(const struct finding *finding, FILE *out)
{
    if (finding->process.id)
        put_line(out, "  In %s, process %" PRId32, finding->process.program, finding->process.id);
    if (finding->kind == FINDING_TIMEOUT) {
        (void)fputc('\n', out);
        print_other_threads(finding, out);
    } else {
        put_threads(out, finding);
        (void)fputc('\n', out);
    }
}

static void put_finding(FILE *out, const struct finding *finding, const char *prefix)
{
    char *summary = finding_summary(finding);

    put_line(out, "syncscope: %s%s: %s", prefix, finding_kind_name(finding->kind), summary);
    free(summary);
    print_finding_threads(finding, out);
}

void print_finding(const struct finding *finding, FILE *out)
{
    put_finding(out, finding, finding_is_note(finding) ? "note: " : "");
}

void print_failure(const struct finding *finding, FILE *out)
{
    put_finding(out, finding, "");
}

void print_finding_update(const struct finding *finding, FILE *out)
{
    char *summary = finding_summary(finding);

    put_line(out, "syncscope: what came of that: %s", summary);
    free(summary);
    if (finding->thread_count > 0)
        put_thread(out, &finding->threads[0], 0);
    (void)fputc('\n', out);
}

void print_last_stack(const struct finding *finding, FILE *out)
{
    struct event_iterator events = {.finding = finding};
    const struct thread_event *last = NULL;

    for (const struct thread_event *event; finding && (event = next_thread_event(&events));)
        last = event;
    if (last)
        put_stack(out, &last->stack);
}

static void put_verdict(FILE *out, const struct finding_totals *totals, bool has_unchecked)
{
    if (totals->distinct)
        (void)fputs(format_amount(totals->distinct, "finding", "findings").text, out);
    else if (totals->gap == GAP_UNSEEN && totals->is_inspection)
        (void)fputs("inconclusive: not everything could be read, and the rest showed no deadlock",
                    out);
    else if (totals->gap == GAP_UNSEEN)
        (void)fputs("inconclusive: part of the run went unchecked, and the rest showed nothing",
                    out);
    else if (totals->gap == GAP_CUT_SHORT)
        (void)fputs("inconclusive: the run was cut short, and may have been hung", out);
    else if (totals->has_probable_hang)
        (void)fputs("no certain findings, but probably a hang", out);
    else
        (void)fprintf(out, "no findings%s%s",
                      has_unchecked ? " in the programs that were checked" : "",
                      totals->has_crashed ? " before the crash" : "");
}

void print_finding_totals(const struct finding_totals *totals, bool has_unchecked, FILE *out)
{
    const char *separator = ": ";

    (void)fputs("syncscope: ", out);
    put_verdict(out, totals, has_unchecked);
    if (totals->suppressed)
        (void)fprintf(out, ", %s suppressed", format_count(totals->suppressed).text);
    for (enum finding_kind kind = 0; kind < FIRST_NOTE; kind++) {
        const uint64_t distinct = totals->kinds[kind].distinct;
        const uint64_t occurrences = totals->kinds[kind].occurrences;

        if (!distinct)
            continue;
        (void)fputs(separator, out);
        if (totals->distinct > 1)
            (void)fprintf(out, "%s ", format_count(distinct).text);
        (void)fputs(finding_kind_name(kind), out);
        if (occurrences > distinct)
            (void)fprintf(out, " (seen %s times)", format_count(occurrences).text);
        separator = ", ";
    }
    (void)fputc('\n', out);
}
