/* A finding as text. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "report/finding.h"
#include "model/frame_origin.h"
#include "report/rows.h"
#include "report/words.h"

enum {
    MAX_FRAMES = 24,
    MAX_THREADS = 32, /* the JSON has them all */
};

static __attribute__((format(printf, 1, 2))) char *format(const char *form, ...)
{
    char *text;
    va_list values;

    va_start(values, form);
    require_memory(vasprintf(&text, form, values) >= 0);
    va_end(values);
    return text;
}

char *say_thread(const json_t *thread)
{
    if (is_true_in(thread, "main"))
        return format("the main thread");
    return format("thread %lld \"%s\"", number_in(thread, "id"), text_in(thread, "name"));
}

char *say_object(const json_t *event)
{
    const json_t *object = json_object_get(event, "object");
    const char *name =
        *text_in(object, "name") ? text_in(object, "name") : text_in(object, "address");

    if (!object)
        return format("an object");
    if (json_object_get(object, "bit"))
        return format("%s %s, bit %lld", text_in(object, "kind"), name, number_in(object, "bit"));
    return format("%s %s", text_in(object, "kind"), name);
}

/* Takes over `text`. */
static void put_line(FILE *out, char *text)
{
    put_escaped(out, text, ESCAPE_CONTROLS);
    (void)fputc('\n', out);
    free(text);
}

static bool is_plumbing(const json_t *frame)
{
    return is_language_runtime(text_in(frame, "function"), text_in(frame, "file"));
}

/* Of a run of the C++ library's frames, the outermost is enough. */
static void put_stack(FILE *out, const json_t *event)
{
    const json_t *stack = json_object_get(event, "stack");
    size_t at = 0;

    for (size_t lines = 0; at < json_array_size(stack) && lines < MAX_FRAMES; at++, lines++) {
        while (is_plumbing(json_array_get(stack, at)) && is_plumbing(json_array_get(stack, at + 1)))
            at++;

        const json_t *frame = json_array_get(stack, at);
        const char *function = text_in(frame, "function");
        const char *file = base_name(text_in(frame, "file"));
        const char *module = base_name(text_in(frame, "module"));

        if (number_in(frame, "line"))
            put_line(out, format("      %s%s%s:%lld", function, *file ? "  " : "", file,
                                 number_in(frame, "line")));
        else if (is_true_in(frame, "logical") && *file)
            put_line(out, format("      %s  %s", function, file));
        else if (strncmp(function, module, strlen(module)) == 0)
            put_line(out, format("      %s", function));
        else
            put_line(out, format("      %s  %s", function, module));
    }
    if (is_true_in(event, "stack_goes_on") || at < json_array_size(stack))
        (void)fputs("      ...\n", out);
}

static char *say_event(const json_t *event, const char *object, const char *other)
{
    const char *action = text_in(event, "action");
    const char *mode = is_true_in(event, "reads") ? " for reading" : "";
    const char *wake =
        strstr(text_in(json_object_get(event, "object"), "kind"), "semaphore") ? "post" : "signal";

    if (strcmp(action, "holds") == 0)
        return format("    holds %s%s, taken at", object, mode);
    if (strcmp(action, "waits-to-destroy") == 0)
        return format("    destroys %s, and must wait for its waiters, at", object);
    if (strcmp(action, "waits") == 0)
        return format("    waits for %s%s%s%s, at", object, mode, other ? ", because of " : "",
                      other ? other : "");
    if (strcmp(action, "joins") == 0)
        return format("    waits for %s to end, at", other ? other : "a thread");
    if (strcmp(action, "never-woken") == 0)
        return format("    there has been no %s", wake);
    if (strcmp(action, "woke-nobody") == 0)
        return format("    the last %s woke nobody, and came from %s at", wake,
                      other ? other : "a thread");
    if (strcmp(action, "last-wake") == 0)
        return format("    the last %s came from %s at", wake, other ? other : "a thread");
    if (strcmp(action, "crashes") == 0 || strcmp(action, "loops") == 0)
        return format("    %s at", action);
    return format("    %s %s%s, at", action, object, mode);
}

static bool has_unknown_holder(const json_t *event)
{
    const char *kind = text_in(json_object_get(event, "object"), "kind");

    return strcmp(text_in(event, "action"), "waits") == 0 && !json_object_get(event, "thread") &&
           starts_with(kind, "sync-") && (strstr(kind, "lock") || strstr(kind, "once"));
}

static void put_event(FILE *out, const json_t *thread, const json_t *event)
{
    const json_t *whom = json_object_get(event, "thread");
    const bool is_self = whom && number_in(whom, "id") == number_in(thread, "id");
    char *object = say_object(event);
    char *other = !whom ? NULL : is_self ? format("this thread") : say_thread(whom);

    put_line(out, say_event(event, object, other));
    put_stack(out, event);
    if (has_unknown_holder(event))
        (void)fputs("    its holder is known only in code that is built with -DSYNC_CHECKED\n",
                    out);
    free(object);
    free(other);
}

static void put_thread(FILE *out, const json_t *thread, size_t alike)
{
    const char *state = text_in(thread, "state");
    const json_t *events = json_object_get(thread, "events");
    char *more = alike ? format(", and %s more like it", say_count(alike).text) : NULL;

    (void)fputc('\n', out);
    put_line(out,
             format("  Thread %lld \"%s\"%s%s%s", number_in(thread, "id"), text_in(thread, "name"),
                    is_true_in(thread, "main") ? ", the main thread" : "",
                    strcmp(state, "ended") == 0   ? ", which has ended"
                    : strcmp(state, "alive") != 0 ? ", of the parent"
                                                  : "",
                    more ? more : ""));
    free(more);
    for (size_t at = 0; at < json_array_size(events); at++)
        put_event(out, thread, json_array_get(events, at));
    if (number_in(thread, "unlisted_holds"))
        (void)fprintf(
            out, "    holds %s as well\n",
            say_amount((uint64_t)number_in(thread, "unlisted_holds"), "other lock", "other locks")
                .text);
    if (json_array_size(events) == 0)
        (void)fputs("    is not waiting for anything that syncscope sees\n", out);
}

/* With `any_objects`, only the places count. */
static bool do_the_same(const json_t *one, const json_t *other, bool any_objects)
{
    const json_t *events = json_object_get(one, "events");
    const json_t *others = json_object_get(other, "events");

    if (!any_objects || json_array_size(events) != json_array_size(others))
        return json_equal(events, others);
    for (size_t at = 0; at < json_array_size(events); at++) {
        if (!json_equal(json_object_get(json_array_get(events, at), "stack"),
                        json_object_get(json_array_get(others, at), "stack")))
            return false;
    }
    return true;
}

/* Threads that do the same are shown once, and so are the edges of a long cycle. */
static void put_threads(FILE *out, const json_t *threads, bool are_edges)
{
    const bool any_objects = are_edges && json_array_size(threads) > LONGEST_SPELLED_RING;
    size_t shown[MAX_THREADS];
    size_t alike[MAX_THREADS] = {0};
    size_t count = 0;
    size_t left_out = 0;

    for (size_t at = 0; at < json_array_size(threads); at++) {
        size_t group = 0;

        while (group < count && !do_the_same(json_array_get(threads, at),
                                             json_array_get(threads, shown[group]), any_objects))
            group++;
        if (group < count)
            alike[group]++;
        else if (count < MAX_THREADS)
            shown[count++] = at;
        else
            left_out++;
    }
    for (size_t group = 0; group < count; group++)
        put_thread(out, json_array_get(threads, shown[group]), alike[group]);
    if (left_out)
        (void)fprintf(out, "\n  --json has the other %s.\n",
                      say_amount(left_out, "thread", "threads").text);
}

void write_finding(const json_t *finding, bool is_note, FILE *out)
{
    const json_t *process = json_object_get(finding, "process");

    put_line(out, format("syncscope: %s%s: %s", is_note ? "note: " : "", text_in(finding, "kind"),
                         text_in(finding, "summary")));
    if (number_in(process, "id"))
        put_line(out, format("  In %s, process %lld", text_in(process, "program"),
                             number_in(process, "id")));
    put_threads(out, json_object_get(finding, "threads"),
                strcmp(text_in(finding, "kind"), finding_kind_name(FINDING_LOCK_ORDER)) == 0);
    (void)fputc('\n', out);
}

void write_sequel(const json_t *finding, FILE *out)
{
    put_line(out, format("syncscope: what came of that: %s", text_in(finding, "summary")));
    put_thread(out, json_array_get(json_object_get(finding, "threads"), 0), 0);
    (void)fputc('\n', out);
}

void write_last_stack(const json_t *finding, FILE *out)
{
    const json_t *last = NULL;
    size_t at[2] = {0};

    for (const json_t *event; (event = next_event(finding, at));)
        last = event;
    put_stack(out, last);
}
