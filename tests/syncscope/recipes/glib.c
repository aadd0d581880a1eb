/*
 * A thread ends a GLib loop. Unless the program is given an argument, that thread may call
 * g_main_loop_quit() before the loop has begun, which then runs for ever.
 */
#include <glib.h>

static gboolean fixed;
static GMainLoop *loop;
static GMutex lock;
static int count;

static gboolean quit(gpointer unused)
{
    (void)unused;
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

static void increment(void)
{
    g_mutex_lock(&lock);
    count++;
    g_mutex_unlock(&lock);
}

static gpointer help(gpointer unused)
{
    increment();
    if (fixed)
        g_timeout_add(60000, quit, NULL);
    else
        quit(NULL);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    fixed = argc > 1;
    loop = g_main_loop_new(NULL, FALSE);

    GThread *helper = g_thread_new("helper", help, NULL);
    increment();
    g_main_loop_run(loop);
    g_thread_join(helper);
    return count != 2;
}
