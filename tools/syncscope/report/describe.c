#include "report/describe.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "report/escape.h"

enum {
    LONGEST_WHOLE_NAME = 80,
    MAX_NAMED_OTHERS = 3,
};

#define GUARD_PREFIX "guard variable for "

const char *describe_thread(struct memory_region *memory, const struct thread_ref *thread)
{
    if (!thread || (thread->id == 0 && !thread->is_main))
        return "a thread";
    if (thread->id < 0)
        return region_format(memory, "fiber 0x%s", thread->name);
    if (thread->is_whole_process && !thread->process)
        return "this process";
    if (thread->is_whole_process || (thread->is_main && thread->process))
        return region_format(memory, "%sprocess %" PRId32 " \"%s\"",
                             thread->is_whole_process || thread->is_alone ? ""
                                                                          : "the main thread of ",
                             thread->process, thread->program);
    if (thread->is_main)
        return "the main thread";

    const char *text =
        *thread->name ? region_format(memory, "thread %" PRId32 " \"%s\"", thread->id, thread->name)
                      : region_format(memory, "thread %" PRId32, thread->id);
    return thread->process ? region_format(memory, "%s of process %" PRId32, text, thread->process)
                           : text;
}

const char *describe_others(struct memory_region *memory, const struct thread_event *event)
{
    const char *text = describe_thread(memory, event->other);
    const char *last = event->needs_all ? " and " : " or ";
    const size_t more = event->more_others + event->unlisted_others;
    const size_t named = more < MAX_NAMED_OTHERS ? more : 1;

    for (size_t i = 1; i <= named; i++)
        text = region_format(memory, "%s%s%s", text, i < more ? ", " : last,
                             describe_thread(memory, &event->other[i]));
    return named < more ? region_format(memory, "%s%s%zu more", text, last, more - named) : text;
}

const char *describe_file(const char *path)
{
    const char *name = base_name(path);

    if (name > path && strcmp(name, "__init__.py") == 0) {
        for (name--; name > path && name[-1] != '/';)
            name--;
    }
    return name;
}

static bool is_operator(const char *name, const char *at)
{
    while (at > name && strchr("<>=-", at[-1]))
        at--;
    return at - name >= 8 && starts_with(at - 8, "operator");
}

/* Rust's `<Type as Trait>::method` is no list of arguments, since it follows no name. */
const char *describe_function(struct memory_region *memory, const char *name)
{
    const size_t length = strlen(name);
    size_t depth = 0;

    if (length <= LONGEST_WHOLE_NAME)
        return name;

    char *brief = region_allocate(memory, 2 * length + 8, 1);
    char *end = brief;
    for (const char *at = name; *at; at++) {
        const bool is_bracket = (*at == '<' || *at == '>') && !is_operator(name, at);

        if (is_bracket && *at == '<' && (depth || (at > name && !strchr(" <:", at[-1])))) {
            end = depth++ ? end : stpcpy(end, at[1] == '>' ? "<" : "<...");
        } else if (is_bracket && *at == '>' && depth && at[-1] != '-') {
            end = --depth ? end : stpcpy(end, ">");
        } else if (!depth) {
            *end++ = *at;
        }
    }
    return brief;
}

void put_function(FILE *out, const char *name)
{
    struct memory_region memory = {0};

    put_escaped(out, describe_function(&memory, name), ESCAPE_CONTROLS);
    region_free(&memory);
}

const char *describe_object(struct memory_region *memory, const struct finding_object *object)
{
    if (!object)
        return "an object";
    if (object->kind == KIND_PYTHON_GIL)
        return "the GIL";
    if (object->kind == KIND_CHILD)
        return "a child process";
    if (object->kind == KIND_DESCRIPTOR)
        return "a descriptor";
    if (object->kind == KIND_SIGNAL)
        return "a signal";
    if (object->kind == KIND_MEMORY)
        return *object->name ? describe_function(memory, object->name)
                             : region_format(memory, "the memory at %s", object->address);

    const char *name =
        object->name + (starts_with(object->name, GUARD_PREFIX) ? strlen(GUARD_PREFIX) : 0);
    const char *text = region_format(memory, "%s %s", kind_name(object->kind),
                                     *name ? describe_function(memory, name) : object->address);
    if (object->kind == KIND_SYNC_BITLOCK)
        text = region_format(memory, "%s, bit %" PRIu32, text, object->bit);
    return object->used_in ? region_format(memory, "%s (in %s)", text,
                                           describe_function(memory, object->used_in))
                           : text;
}

const char *describe_access(enum event_kind kind)
{
    return kind == EVENT_STORES  ? "atomically writes"
           : kind == EVENT_LOADS ? "atomically reads"
                                 : event_kind_name(kind);
}

const char *describe_wait(struct memory_region *memory, const struct thread_event *wait)
{
    const char *object = describe_object(memory, wait->object);

    if (wait->kind == EVENT_JOINS || (wait->object && wait->object->kind == KIND_CHILD))
        return region_format(memory, "waits for %s to end",
                             wait->other || !wait->object ? describe_others(memory, wait) : object);
    if (wait->object && wait->object->kind == KIND_PIPE)
        return region_format(
            memory, wait->reads ? "waits to read the empty %s" : "waits to write to the full %s",
            object);
    return region_format(memory, "waits for %s%s", object, wait->reads ? " for reading" : "");
}

const char *describe_activity(struct memory_region *memory, const struct thread_event *event)
{
    switch (event->kind) {
    case EVENT_RUNS:
    case EVENT_SLEEPS:
        return region_format(memory, "%s%s%s", event->kind == EVENT_RUNS ? "is running" : "sleeps",
                             event->call ? ", probably between attempts with " : "",
                             event->call ? event->call : "");
    case EVENT_IS_STOPPED:
        return "has been stopped by a signal or a debugger";
    case EVENT_CALLS:
        return region_format(memory, "is blocked in %s%s%s",
                             event->call ? event->call : "a system call", event->file ? " on " : "",
                             event->file ? event->file : "");
    case EVENT_WAITS_TO_DESTROY:
        return region_format(memory, "waits to destroy %s, which still has waiters",
                             describe_object(memory, event->object));
    default:
        return describe_wait(memory, event);
    }
}

bool is_semaphore(const struct finding_object *object)
{
    return object && (object->kind == KIND_SEMAPHORE || object->kind == KIND_SYNC_SEMAPHORE);
}
