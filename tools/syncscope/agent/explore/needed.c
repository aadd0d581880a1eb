/*
 * -lsyncscope-explore also links this object, which refers to the runtime library. Without it, a
 * program that was meant to be instrumented but is not would use nothing from that library. The
 * linker would drop the dependency, and the explorer could not warn of the mistake.
 */
extern const char syncscope_explore_runtime __attribute__((visibility("default")));

static const char *const needed __attribute__((used)) = &syncscope_explore_runtime;
