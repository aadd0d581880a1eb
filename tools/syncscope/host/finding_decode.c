#include "host/finding_decode.h"

#include <stdlib.h>

#include "analysis/libsync_frames.h"
#include "base/text.h"
#include "host/symbols.h"
#include "model/format.h"
#include "model/frame_origin.h"
#include "report/escape.h"

struct decoded_string {
    uint64_t key; /* its number in the profile */
    const char *text;
};

struct decoder {
    const struct finding_options *options;
    struct finding *finding;
    struct profile profile; /* the message's stacks and locks */
    /* Each stack and string is decoded only once, since a thousand threads may share it. */
    struct finding_stack *stacks; /* indexed by node */
    struct table strings;
};

/* Invalid UTF-8 is escaped here, so that a suppression matches a name as reports print it. */
static const char *copy_text(struct decoder *decoder, const char *text)
{
    char *valid = escaped(text, ESCAPE_BAD_BYTES);
    const char *copy = region_copy(&decoder->finding->memory, valid, strlen(valid) + 1);

    free(valid);
    return copy;
}

static const char *decode_string(struct decoder *decoder, uint64_t number)
{
    const uint32_t row = row_of(&decoder->strings, &number);
    struct decoded_string *string = table_row(&decoder->strings, row);

    if (!string->text)
        string->text = copy_text(decoder, profile_string(&decoder->profile, number));
    return string->text;
}

/* One for the function, and one for each call that is inlined into it at that address. */
static uint32_t count_levels(const struct profile *profile, struct frame_key frame)
{
    uint32_t levels = 1;

    while (profile_find_label(profile, (uint32_t)frame.module, frame.address, levels))
        levels++;
    return levels;
}

static struct finding_frame decode_frame(struct decoder *decoder, struct frame_key frame,
                                         uint32_t level)
{
    struct profile *profile = &decoder->profile;
    const struct label *found =
        profile_find_label(profile, (uint32_t)frame.module, frame.address, level);
    const struct label label = found ? *found : (struct label){0};
    const bool is_logical = module_is_logical(profile, frame.module);
    const uint32_t function =
        label.name ? label.name : string_of_address(profile, profile, frame.module, frame.address);
    const uint32_t module =
        frame.module == NO_ROW || is_logical ? 0 : profile_module(profile, frame.module)->key.path;

    return (struct finding_frame){
        .function = decode_string(decoder, function),
        .file = decode_string(decoder, label.file),
        .module = decode_string(decoder, module),
        .line = label.line,
        .is_logical = is_logical,
    };
}

static struct frame_key frame_of_node(const struct profile *profile, uint32_t node)
{
    return profile_frame(profile, profile_node(profile, node)->key.frame)->key;
}

/* Appends either the logical or the native frames of the stack that ends in `node`. */
static size_t decode_frames(struct decoder *decoder, uint32_t node, bool logical,
                            struct finding_frame *frames)
{
    const struct profile *profile = &decoder->profile;
    size_t count = 0;

    for (; node >= ROOT_COUNT; node = profile_node(profile, node)->key.parent) {
        const struct frame_key frame = frame_of_node(profile, node);

        if (node_is_logical(profile, node) != logical)
            continue;
        for (uint32_t level = count_levels(profile, frame); level-- > 0;)
            frames[count++] = decode_frame(decoder, frame, level);
    }
    return count;
}

static bool runs_exit_handlers(const struct finding_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const char *function = stack->frames[i].function;

        if (is_libc(stack->frames[i].module) &&
            (strcmp(function, "exit") == 0 || strcmp(function, "quick_exit") == 0 ||
             strcmp(function, "__run_exit_handlers") == 0))
            return true;
    }
    return false;
}

static void drop_innermost(struct finding_stack *stack, size_t count)
{
    stack->frames += count;
    stack->depth -= count;
}

/* A frame_reader_t. The cursor is a struct finding_stack, which it consumes. */
static bool read_frame(void *cursor, struct frame_name *frame)
{
    struct finding_stack *rest = cursor;

    if (rest->depth == 0)
        return false;
    *frame = (struct frame_name){rest->frames->function, rest->frames->module};
    drop_innermost(rest, 1);
    return true;
}

static bool is_startup_code(const struct finding_frame *frame)
{
    return is_libc(frame->module) || strcmp(frame->function, "_start") == 0;
}

/* Drops the frames at both ends of a native stack that are not the program's. */
static void trim_stack(struct finding_stack *stack, const struct thread_event *event)
{
    struct finding_stack cursor = *stack;

    if (event->kind == EVENT_BLOCKS || (event->object && kind_is_libsyncs(event->object->kind)))
        drop_innermost(stack, count_libsync_frames(read_frame, &cursor));
    /* The innermost frame of a crash is the trampoline that the signal handler returns to. */
    if (event->kind == EVENT_CRASHES && stack->depth > 0)
        drop_innermost(stack, 1);
    while (stack->depth > 0 &&
           starts_with(base_name(stack->frames->module), "libsyncscope-explore"))
        drop_innermost(stack, 1);
    while (!stack->is_truncated && stack->depth > 1 &&
           is_startup_code(&stack->frames[stack->depth - 1]))
        stack->depth--;
}

/* The result has the logical frames first, and then what trim_stack() keeps of the native ones. */
static struct finding_stack decode_stack(struct decoder *decoder, uint32_t node,
                                         const struct thread_event *event)
{
    const struct profile *profile = &decoder->profile;
    struct finding *finding = decoder->finding;
    uint32_t root = node;
    size_t depth = 0;

    for (; root >= ROOT_COUNT; root = profile_node(profile, root)->key.parent)
        depth += count_levels(profile, frame_of_node(profile, root));

    struct finding_frame *frames = region_allocate(&finding->memory, depth, sizeof *frames);
    const size_t logical = decode_frames(decoder, node, true, frames);
    struct finding_stack native = {frames + logical,
                                   decode_frames(decoder, node, false, frames + logical),
                                   .is_truncated = root == INCOMPLETE_ROOT};

    /* The stacks of a lock-order finding are from the past, and say nothing about the present. */
    if (finding->kind != FINDING_LOCK_ORDER && runs_exit_handlers(&native))
        finding->process.is_exiting = true;
    trim_stack(&native, event);
    memmove(frames + logical, native.frames, native.depth * sizeof *frames);
    return (struct finding_stack){frames, logical + native.depth, native.is_truncated};
}

static struct finding_object *decode_object(struct decoder *decoder, uint32_t row)
{
    struct profile *profile = &decoder->profile;
    const struct lock_key lock = profile_lock(profile, row)->key;
    const struct label *label = profile_find_label(profile, lock.module, lock.address, 0);
    const uint32_t name = lock.name ? lock.name : label ? label->name : 0;
    const uint32_t address = string_of_address(profile, profile, lock.module, lock.address);
    const struct finding_object object = {
        .kind = lock.kind,
        .name = decode_string(decoder, name),
        .address = decode_string(decoder, address),
        .bit = lock.kind == KIND_SYNC_BITLOCK ? lock.bit : 0,
    };

    return region_copy(&decoder->finding->memory, &object, sizeof object);
}

static struct thread_ref decode_thread_ref(struct decoder *decoder, struct thread_identity thread)
{
    struct thread_ref ref = {.id = thread.id, .is_main = thread.id == decoder->finding->process.id};

    for (uint32_t number = 0; number < decoder->options->thread_count; number++) {
        if (decoder->options->thread_ids[number] == thread.id)
            ref.id = (int32_t)number;
    }
    thread.name[sizeof thread.name - 1] = '\0';
    ref.name = copy_text(decoder, thread.name);
    return ref;
}

static struct thread_event decode_event(struct decoder *decoder, const struct event_record *record)
{
    struct thread_event event = {
        .kind = record->kind, .reads = record->reads != 0, .modifies = record->modifies != 0};
    struct finding_object *object =
        record->lock < decoder->profile.locks.count ? decode_object(decoder, record->lock) : NULL;

    event.object = object;
    if (record->thread.id != 0) {
        const struct thread_ref other = decode_thread_ref(decoder, record->thread);

        event.other = region_copy(&decoder->finding->memory, &other, sizeof other);
    }
    if (record->node < decoder->profile.nodes.count) {
        if (!decoder->stacks[record->node].frames)
            decoder->stacks[record->node] = decode_stack(decoder, record->node, &event);
        event.stack = decoder->stacks[record->node];
    }
    if (object && event.kind == EVENT_WAITS)
        object_learn_from_stack(object, &event.stack);
    return event;
}

/* Returns whether a record of that kind starts a thread, and if so gives the thread's state. */
static bool starts_thread(uint32_t kind, enum finding_thread_state *state)
{
    *state = kind == EVENT_ENDED_THREAD  ? FINDING_THREAD_ENDED
             : kind == EVENT_LOST_THREAD ? FINDING_THREAD_LOST_TO_FORK
                                         : FINDING_THREAD_ALIVE;
    return kind == EVENT_THREAD || *state != FINDING_THREAD_ALIVE;
}

/* The program can overwrite the agent's memory, so nothing in a record is trusted. */
static void decode_threads(struct decoder *decoder, const unsigned char *records, size_t count)
{
    struct finding *finding = decoder->finding;
    struct finding_thread *threads = region_allocate(&finding->memory, count, sizeof *threads);
    struct thread_event *next_event = region_allocate(&finding->memory, count, sizeof *next_event);
    struct finding_thread *thread = NULL;

    finding->threads = threads;
    for (size_t i = 0; i < count; i++) {
        struct event_record record;
        enum finding_thread_state state;

        memcpy(&record, records + i * sizeof record, sizeof record);
        if (starts_thread(record.kind, &state)) {
            thread = &threads[finding->thread_count++];
            thread->ref = decode_thread_ref(decoder, record.thread);
            thread->state = state;
            thread->events = next_event;
        } else if (thread && record.kind == EVENT_HOLDS_MORE) {
            thread->unlisted_holds = record.thread.id;
        } else if (thread && record.kind < EVENT_KIND_COUNT) {
            *next_event++ = decode_event(decoder, &record);
            thread->event_count++;
        }
    }
}

/* If the profile is missing or damaged, the finding is still reported, without its stacks. */
static void decode_profile(struct decoder *decoder, const struct message *message)
{
    struct profile *profile = &decoder->profile;

    require_memory(profile_init(profile));
    if (profile_decode(profile, message->parts, (size_t)message->header.sizes[0])) {
        profile_free(profile);
        require_memory(profile_init(profile));
    }
    symbolize_profile(profile, (struct symbol_options){
                                   .debug_folder = decoder->options->debug_folder,
                                   .skip_libc = decoder->options->skips_libc,
                                   .is_urgent = true,
                               });
}

bool finding_read_header(const struct message *message, struct finding_header *header)
{
    if (message->header.sizes[1] < sizeof *header)
        return false;
    memcpy(header, message->parts + message->header.sizes[0], sizeof *header);
    header->program[sizeof header->program - 1] = '\0';
    return header->kind < FINDING_KIND_COUNT;
}

struct finding *finding_decode_as(const struct message *message,
                                  const struct finding_header *header,
                                  const struct finding_options *options)
{
    const bool is_crash = header->kind == NOTE_CRASH;
    struct finding *finding = finding_new(header->kind, is_crash ? CAUSE_USUAL : header->detail);
    struct decoder decoder = {options, finding, .strings = TABLE_OF(struct decoded_string)};

    finding->note_cause = header->note_cause;
    finding->blocks = header->blocks != 0;
    finding->signal = is_crash ? (int)header->detail : 0;
    finding->stall_time = options->stall_time;
    finding->process.id = header->process;
    finding->process.program = copy_text(&decoder, header->program);

    decode_profile(&decoder, message);
    decoder.stacks = allocate_array(decoder.profile.nodes.count, sizeof *decoder.stacks);
    decode_threads(&decoder, message->parts + message->header.sizes[0] + sizeof *header,
                   (size_t)(message->header.sizes[1] - sizeof *header) /
                       sizeof(struct event_record));
    free(decoder.stacks);
    table_clear(&decoder.strings);
    profile_free(&decoder.profile);
    return finding;
}

struct finding *finding_decode(const struct message *message, const struct finding_options *options)
{
    struct finding_header header;

    return finding_read_header(message, &header) ? finding_decode_as(message, &header, options)
                                                 : NULL;
}
