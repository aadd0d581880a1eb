#include "agent/logical.h"

#include <string.h>

#include "model/profile.h"

enum {
    MAX_FUNCTION = 2 * MAX_BUILD_ID - 1,
    MAX_FILE = 255,
    READS_FOR_EACH_PLACE = 32, /* or deep recursion would make each lock slow */
};

AGENT_THREAD_LOCAL const sync_frames_t *logical_frames;

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* A function stands as a module of its own, whose addresses are lines. NULL without memory. */
static const struct loaded_module *module_of_function(const char *function, const char *file)
{
    static struct intern_set functions;
    static struct intern_set files;
    const size_t whole_length = strnlen(file, MAX_STRING_LENGTH);
    size_t name_length = strnlen(function, MAX_FUNCTION);
    size_t file_length = whole_length < MAX_FILE ? whole_length : MAX_FILE;
    char key[MAX_FILE + 1 + MAX_FUNCTION];

    /* A cut falls between characters. Of a long path, the end says most. */
    while (name_length > MAX_FUNCTION - 3 && continues_character(function[name_length]))
        name_length--;
    while (file_length > MAX_FILE - 3 && continues_character(file[whole_length - file_length]))
        file_length--;
    memcpy(key, file + whole_length - file_length, file_length);
    key[file_length] = '\0';
    memcpy(key + file_length + 1, function, name_length);

    const size_t key_size = file_length + 1 + name_length;
    const struct loaded_module *known = intern_find(&functions, key, key_size);
    if (known)
        return known;

    const struct interned *path =
        intern_add(&files, &(struct interned){0}, sizeof *path, key, file_length + 1);
    struct loaded_module module = {.path = path ? path->key : NULL, .build_id = {LOGICAL_MARK}};
    memcpy(module.build_id + 1, function, name_length);
    return path ? intern_add(&functions, &module, sizeof module, key, key_size) : NULL;
}

size_t logical_frames_read(struct code_address *end, size_t room, bool keep_recursion)
{
    struct code_address *outermost = end;
    const sync_frame_t *callee = NULL;

    for (size_t at = logical_frames->impl_count, reads = 0; at-- > 0; reads++) {
        const sync_frame_t *frame = &logical_frames->impl_entries[at].impl_frame;
        const bool is_again =
            callee && callee->function == frame->function && callee->file == frame->file;
        const struct loaded_module *module =
            is_again ? outermost->module
                     : module_of_function(frame->function ? frame->function : "",
                                          frame->file ? frame->file : "");
        /* As of C frames, recursion keeps its innermost and its outermost call. */
        const bool is_folded = !keep_recursion && end - outermost >= 2 &&
                               outermost[0].module == module && outermost[1].module == module;

        if (!module)
            break;

        const bool is_full = (size_t)(end - outermost) == room;
        if ((is_full && !is_folded) || reads == room * READS_FOR_EACH_PLACE) {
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
