/*
 * A thread sends a libuv loop two requests. The loop may get them as one, and unless the program is
 * given an argument it takes each wake-up for one request, and then waits for ever.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <uv.h>

static bool fixed;
static atomic_int requests;
static int served, result, ticks;

static void send_two(void *wakeup)
{
    for (int i = 0; i < 2; i++) {
        requests++;
        uv_async_send(wakeup);
    }
}

static void on_wakeup(uv_async_t *wakeup)
{
    served = fixed ? requests : served + 1;
    if (served == 2)
        uv_unref((uv_handle_t *)wakeup);
}

static void work(uv_work_t *request)
{
    (void)request;
    result++;
}

static void after_work(uv_work_t *request, int status)
{
    (void)request;
    result += status == 0;
}

static void on_timer(uv_timer_t *timer)
{
    if (++ticks == 3)
        uv_timer_stop(timer);
}

int main(int argc, char **argv)
{
    uv_async_t wakeup;
    uv_work_t request;
    uv_timer_t timer;
    uv_thread_t sender;

    (void)argv;
    fixed = argc > 1;
    uv_async_init(uv_default_loop(), &wakeup, on_wakeup);
    uv_timer_init(uv_default_loop(), &timer);
    uv_timer_start(&timer, on_timer, 60000, 60000);
    uv_queue_work(uv_default_loop(), &request, work, after_work);
    uv_thread_create(&sender, send_two, &wakeup);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    uv_thread_join(&sender);
    return result != 2 || ticks != 3;
}
