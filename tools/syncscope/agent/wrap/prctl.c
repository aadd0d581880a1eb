/* The wrapper for prctl(2), by which a program may install a seccomp filter. */
#include "agent/real.h"
#include "agent/sandbox.h"

WRAPPER int wrap_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

int wrap_prctl(int option, long a, long b, long c, long d)
{
    sandbox_note_call(SYS_prctl, option);
    return REAL(prctl)(option, a, b, c, d);
}
