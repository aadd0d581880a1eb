/* Reads the calling thread's logical frames, and interns each function as a module. */
#include "agent/logical.h"

#include <string.h>

#include "model/profile.h"

enum {
    /* Longer names are cut to this many bytes. */
    MAX_FUNCTION = 127,
    MAX_FILE = 255,
    /* The most frames to read for each one kept, or deep recursion would make locking slow. */
    READS_PER_FRAME = 32,
};

AGENT_THREAD_LOCAL const sync_frames_t *logical_frames;

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* `size` includes the terminator. Returns NULL if there is no memory. */
static const char *intern_name(const char *name, size_t size)
{
    static struct intern_set names;
    const struct interned *entry =
        intern_add(&names, &(struct interned){0}, sizeof *entry, name, size);

    return entry ? entry->key : NULL;
}

const struct loaded_module *module_of_function(const char *function, const char *file)
{
    static struct intern_set functions;
    const size_t whole_length = strnlen(file, MAX_STRING_LENGTH);
    size_t name_length = strnlen(function, MAX_FUNCTION);
    size_t file_length = whole_length < MAX_FILE ? whole_length : MAX_FILE;

    /* Cut between UTF-8 characters. A long path keeps its end, which says the most. */
    while (name_length > MAX_FUNCTION - 3 && continues_character(function[name_length]))
        name_length--;
    while (file_length > MAX_FILE - 3 && continues_character(file[whole_length - file_length]))
        file_length--;

    /* The key is the two strings, one after the other. */
    char key[MAX_FILE + 1 + MAX_FUNCTION + 1];
    char *name = key + file_length + 1;
    const size_t key_size = file_length + 1 + name_length + 1;

    memcpy(key, file + whole_length - file_length, file_length);
    memcpy(name, function, name_length);
    key[file_length] = name[name_length] = '\0';

    const struct loaded_module *known = intern_find(&functions, key, key_size);
    if (known)
        return known;

    const struct loaded_module module = {.kind = MODULE_LOGICAL,
                                         .path = intern_name(key, file_length + 1),
                                         .function = intern_name(name, name_length + 1)};
    if (!module.path || !module.function)
        return NULL;
    return intern_add(&functions, &module, sizeof module, key, key_size);
}

size_t logical_frames_read(struct code_address *end, size_t room, bool keep_recursion)
{
    struct code_address *outermost = end;
    const sync_frame_t *callee = NULL;

    for (size_t at = logical_frames->impl_count, reads = 0; at-- > 0; reads++) {
        const sync_frame_t *frame = &logical_frames->impl_entries[at].impl_frame;
        const bool repeats_callee =
            callee && callee->function == frame->function && callee->file == frame->file;
        const struct loaded_module *module =
            repeats_callee ? outermost->module
                           : module_of_function(frame->function ? frame->function : "",
                                                frame->file ? frame->file : "");
        /* As with C frames, recursion keeps only its innermost and its outermost call. */
        const bool is_folded = !keep_recursion && end - outermost >= 2 &&
                               outermost[0].module == module && outermost[1].module == module;

        if (!module)
            break;

        const bool is_full = (size_t)(end - outermost) == room;
        if ((is_full && !is_folded) || reads == room * READS_PER_FRAME) {
            if ((module = module_of_function("[more frames]", ""))) {
                outermost -= !is_full;
                *outermost = (struct code_address){module, 0};
            }
            break;
        }
        outermost -= !is_folded;
        *outermost = (struct code_address){module, frame->line};
        callee = frame;
    }
    return (size_t)(end - outermost);
}
