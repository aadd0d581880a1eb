/*
 * Prints the module that provides pthread_mutex_lock. Like a program that locks only inside its
 * libraries, it does not refer to that function, so --as-needed would drop libsync-pthread.so.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

int main(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    void *lock = dlsym(RTLD_DEFAULT, "pthread_mutex_lock");
    Dl_info provider;

    if (!dladdr(lock, &provider) || ((int (*)(pthread_mutex_t *))lock)(&mutex) != 0)
        return 1;
    puts(provider.dli_fname);
    return 0;
}
