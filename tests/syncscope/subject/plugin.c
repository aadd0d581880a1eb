/* Built twice, with two names for one function. */
#ifndef PLUGIN_FUNCTION
#define PLUGIN_FUNCTION in_plugin
#endif

static __attribute__((noinline)) void PLUGIN_FUNCTION(void (*callee)(void))
{
    callee();
    __asm__ volatile("");
}

void enter(void (*callee)(void))
{
    PLUGIN_FUNCTION(callee);
    __asm__ volatile("");
}
