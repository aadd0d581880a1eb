/* The switches of an explored run. The agent sends them as a finding, with a thread for each. */
#include <stdlib.h>
#include <string.h>

#include "report/finding.h"
#include "model/frame_origin.h"
#include "report/json.h"
#include "report/words.h"
#include "support/system.h"

static const struct {
    const char *action, *words;
} phrases[] = {
    {"is-preempted", "is preempted at"},
    {"is-preempted-after", "is preempted just after"},
    {"is-preempted-at-end", "is preempted just before it ends"},
    {"blocks", "blocks at"},
    {"yields", "yields at"},
    {"spins", "spins at"},
    {"ends", "ends"},
    {"wakes-a-later-waiter", "wakes a waiter that was not the first, at"},
    {"reads-stale", "reads an old value at"},
    {"times-out", "comes to the end of its sleep or timeout"},
    {"wakes-spuriously", "wakes spuriously"},
    {"is-interrupted", "gets EINTR"},
};

static const char *words_for(const char *action)
{
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (strcmp(phrases[i].action, action) == 0)
            return phrases[i].words;
    }
    return "runs";
}

json_t *switches_of(const json_t *story)
{
    const json_t *turns = json_object_get(story, "threads");
    json_t *switches = json_array();

    for (size_t at = 0; at < json_array_size(turns); at++) {
        json_t *turn = json_array_get(turns, at);
        const json_t *event = json_array_get(json_object_get(turn, "events"), 0);
        json_t *more = json_array_get(json_object_get(turn, "events"), 1);
        const bool is_store = strcmp(text_in(more, "action"), "stores") == 0;

        append_json(switches,
                    json_pack("{s{sO sO sO} ss sO? sO? sO? sO*}", "thread", "id",
                              json_object_get(turn, "id"), "name", json_object_get(turn, "name"),
                              "main", json_object_get(turn, "main"), "action",
                              text_in(event, "action"), "stack", json_object_get(event, "stack"),
                              "next", json_object_get(event, "thread"), "waking",
                              is_store ? NULL : json_object_get(more, "action"), "unseen_store",
                              is_store ? more : NULL));
    }
    return switches;
}

static void put_frame(FILE *out, const json_t *frame)
{
    put_escaped(out, text_in(frame, "function"), ESCAPE_CONTROLS);
    if (number_in(frame, "line")) {
        (void)fputc(' ', out);
        put_escaped(out, base_name(text_in(frame, "file")), ESCAPE_CONTROLS);
        (void)fprintf(out, ":%lld", number_in(frame, "line"));
    }
}

/* The program's two innermost frames, since the first is often a helper. */
static void put_place(FILE *out, const json_t *stack)
{
    for (size_t at = 0, shown = 0; at < json_array_size(stack) && shown < 2; at++) {
        const json_t *frame = json_array_get(stack, at);
        const char *module = base_name(text_in(frame, "module"));

        if (is_language_runtime(text_in(frame, "function"), text_in(frame, "file")) ||
            is_libc(module) || starts_with(module, "libstdc++") || is_shared_libsync(module))
            continue;
        (void)fputs(shown++ ? ", from " : " ", out);
        put_frame(out, frame);
    }
}

static void put_thread(FILE *out, const json_t *thread)
{
    char *words = say_thread(thread);

    put_escaped(out, words, ESCAPE_CONTROLS);
    free(words);
}

void write_switches(const json_t *finding, FILE *out)
{
    const json_t *switches = json_object_get(finding, "switches");

    for (size_t at = 0; at < json_array_size(switches); at++) {
        const json_t *one = json_array_get(switches, at);
        const bool stays = number_in(json_object_get(one, "next"), "id") ==
                           number_in(json_object_get(one, "thread"), "id");

        (void)fprintf(out, "%4zu. ", at + 1);
        put_thread(out, json_object_get(one, "thread"));
        (void)fprintf(out, " %s", words_for(text_in(one, "action")));
        put_place(out, json_object_get(one, "stack"));
        if (json_object_get(one, "unseen_store")) {
            (void)fputs("; ", out);
            put_thread(out, json_object_get(json_object_get(one, "unseen_store"), "thread"));
            (void)fputs(" has not yet fenced its store at", out);
            put_place(out, json_object_get(json_object_get(one, "unseen_store"), "stack"));
        }
        if (!stays) {
            (void)fputs("; ", out);
            put_thread(out, json_object_get(one, "next"));
        }
        if (!stays || *text_in(one, "waking"))
            (void)fprintf(out, "%s %s", stays ? ", and" : "", words_for(text_in(one, "waking")));
        (void)fputc('\n', out);
    }
    if (number_in(finding, "unlisted_switches"))
        (void)fprintf(out, "      Left out: %s, as when a thread blocks or ends.\n",
                      say_amount((uint64_t)number_in(finding, "unlisted_switches"), "other switch",
                                 "other switches")
                          .text);
    if (json_array_size(switches))
        (void)fputc('\n', out);
}
