#include "report/symbol_advice.h"

#include "base/text.h"
#include "model/frame_origin.h"
#include "report/escape.h"

enum {
    MAX_NAMED_MODULES = 4
};

struct advised_module {
    uint64_t key; /* a hash of its file's name, since links may give one file several paths */
    const char *path;
    bool has_lines;
};

static bool is_systems(const char *module)
{
    return *module != '/' || is_libc(module) || is_lock_library(module) ||
           starts_with(base_name(module), "ld-") || starts_with(base_name(module), "libsync");
}

void symbol_advice_add(struct symbol_advice *advice, const struct finding *finding)
{
    struct event_iterator events = {.finding = finding};
    const struct finding_frame *last = NULL;

    if (!advice->modules.row_size)
        advice->modules = TABLE_OF(struct advised_module);
    for (const struct thread_event *event; (event = next_thread_event(&events));
         last = event->stack.frames) {
        for (size_t i = 0; event->stack.frames != last && i < event->stack.depth; i++) {
            const struct finding_frame *frame = &event->stack.frames[i];

            if (is_systems(frame->module))
                continue;

            const char *name = base_name(frame->module);
            const uint32_t row =
                row_of(&advice->modules, &(uint64_t){hash_bytes(name, strlen(name))});
            struct advised_module *module = table_row(&advice->modules, row);
            module->path = frame->module;
            module->has_lines |= frame->line != 0;
        }
    }
}

void symbol_advice_print(struct symbol_advice *advice, FILE *out)
{
    size_t count = 0;

    for (uint32_t row = 0; row < advice->modules.count; row++) {
        const struct advised_module *module = table_row(&advice->modules, row);

        if (module->has_lines || ++count > MAX_NAMED_MODULES)
            continue;
        (void)fputs(count == 1 ? "syncscope: no source lines were found for " : ", ", out);
        put_escaped(out, base_name(module->path), ESCAPE_CONTROLS);
    }
    if (count)
        (void)fprintf(
            out,
            "%s. Build your own code with -g, or give --debug-dir. For a distribution's, install "
            "its debug package (on Debian, NAME-dbgsym), or set DEBUGINFOD_URLS.\n",
            count > MAX_NAMED_MODULES ? " and others" : "");
    table_clear(&advice->modules);
}
