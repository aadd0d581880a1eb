/* The timeline as the page reads it. Flat lists of numbers keep a full one quick to load. */
#include "report/html_parts.h"

static json_t *json_of_threads(const struct report *report)
{
    const struct profile *profile = report->profile;
    json_t *threads = json_array();

    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = profile_thread(profile, i);
        const uint32_t command = profile_process(profile, thread->key.process)->key.command;

        append_json(threads,
                    pack_json("{so sI}", "name",
                              json_of_string(report, thread->name ? thread->name : command), "id",
                              as_json_int(thread->key.id)));
    }
    return threads;
}

/* Of a hold, the page needs only the last part, during which others waited. */
static void append_span(json_t *list, const struct named_span *span)
{
    const bool is_hold = span->type == SPAN_HOLD;
    const uint64_t length = is_hold ? span->contended : span->duration;
    const uint64_t fields[] = {span->begin + span->duration - length,
                               length,
                               span->thread,
                               span->lock,
                               span->call,
                               span->blame};

    for (size_t i = 0; i < sizeof fields / sizeof *fields - !is_hold; i++)
        append_json(list, json_integer(as_json_int(fields[i])));
}

json_t *json_of_page_timeline(const struct report *report)
{
    if (report->old_profile || !(report->profile->flags & PROFILE_HAS_TIMELINE))
        return json_null();

    json_t *waits = json_array();
    json_t *holds = json_array();
    uint64_t duration = report->profile->duration;

    for (size_t i = 0; i < report->span_count; i++) {
        const struct named_span *span = &report->spans[i];

        if (span->type != SPAN_HOLD || span->blame)
            append_span(span->type == SPAN_HOLD ? holds : waits, span);
        if (span->begin + span->duration > duration)
            duration = span->begin + span->duration;
    }
    return pack_json("{sI so so so}", "duration", as_json_int(duration ? duration : 1), "threads",
                     json_of_threads(report), "waits", waits, "holds", holds);
}
