/*
 * -lsyncscope-explore links this too. A program that was meant to be instrumented, and is not,
 * calls nothing in the runtime. The linker would drop that library, and the explorer could not
 * tell.
 */
extern const char syncscope_explore_runtime __attribute__((visibility("default")));

static const char *const needed __attribute__((used)) = &syncscope_explore_runtime;
