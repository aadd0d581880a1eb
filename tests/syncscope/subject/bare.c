/* Compiled without unwind tables. */
void without_unwind_tables(void (*callee)(void))
{
    callee();
    __asm__ volatile("");
}
