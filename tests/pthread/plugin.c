/* Calls back into loader.c from inside dlopen(), while the dynamic linker holds its lock. */
void run_in_constructor(void);

__attribute__((constructor)) static void construct(void)
{
    run_in_constructor();
}
