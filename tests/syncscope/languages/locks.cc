// Hangs on the locks of C++, Abseil, GLib and OpenMP. The argument names one.
#include <absl/synchronization/mutex.h>
#include <glib.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <future>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace
{

std::atomic<int> arrivals;

void meet()
{
    for (arrivals++; arrivals < 2;)
        usleep(1000);
}

[[noreturn]] void run_pair(void (*left)(), void (*right)())
{
    std::thread(left).detach();
    std::thread(right).detach();
    for (;;)
        usleep(20000);
}

struct Cache {
    absl::Mutex index, pages;
    absl::CondVar changed;
} * cache;

void index_then_pages()
{
    const absl::MutexLock outer(&cache->index);
    meet();
    const absl::MutexLock inner(&cache->pages);
}

void pages_then_index()
{
    const absl::ReaderMutexLock outer(&cache->pages);
    meet();
    const absl::MutexLock inner(&cache->index);
}

// It does not hold the mutex while it waits.
void await_change()
{
    const absl::MutexLock lock(&cache->index);
    arrivals = -1;
    cache->changed.Wait(&cache->index);
}

GMutex model, view;

void model_then_view()
{
    g_mutex_lock(&model);
    meet();
    g_mutex_lock(&view);
}

void view_then_model()
{
    g_mutex_lock(&view);
    meet();
    g_mutex_lock(&model);
}

std::mutex big;

int load()
{
    meet();
    const std::lock_guard<std::mutex> lock(big);
    return 7;
}

__attribute__((noinline)) void use_instance()
{
    static const int value = load();
    arrivals += value;
}

void lock_then_use_instance()
{
    const std::lock_guard<std::mutex> lock(big);
    meet();
    use_instance();
}

int fail_once()
{
    if (arrivals++ == 0)
        throw std::runtime_error("not yet");
    return 0;
}

// None of this is a fault, though each could leave a hold on record.
int use_correctly()
{
    int result = 1;

    while (result != 0) {
        try {
            static const int value = fail_once();
            result = value;
        } catch (const std::runtime_error &) {
            result = 2;
        }
    }
    g_mutex_lock(&model);
    std::thread(g_mutex_unlock, &model).join();
    g_mutex_lock(&model);
    g_mutex_unlock(&model);
    return result;
}

__attribute__((noinline)) int use_another_static()
{
    static const int value = arrivals;
    return value;
}

// The child has lost the thread that holds the loader's lock, and must not need it.
int use_static_after_fork()
{
    int status = 0;

    std::thread([] {
        dl_iterate_phdr(
            [](dl_phdr_info *, size_t, void *) {
                meet();
                return pause();
            },
            nullptr);
    }).detach();
    meet();
    if (fork() == 0)
        _exit(use_another_static() != 2);
    wait(&status);
    _exit(status != 0);
}

template <typename... Types> struct Pipeline {
    __attribute__((noinline)) static void await_result()
    {
        std::promise<int> promise;
        promise.get_future().wait();
    }
};

__attribute__((noinline)) int sum_in_parallel()
{
    int sum = 0;

#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (int i = 0; i < 100; i++)
        sum += i;
    return sum;
}

__attribute__((noinline)) void critical_then_lock()
{
#pragma omp critical
    load();
}

__attribute__((noinline)) void lock_then_critical()
{
    const std::lock_guard<std::mutex> lock(big);
    meet();
#pragma omp critical
    arrivals++;
}

} // namespace

int main(int, char **argv)
{
    const auto is = [argv](const char *name) { return std::strcmp(argv[1], name) == 0; };

    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    cache = new Cache;
    if (is("absl")) {
        std::thread(await_change).detach();
        for (int waiting = -1; !arrivals.compare_exchange_strong(waiting, 0); waiting = -1)
            usleep(1000);
        run_pair(index_then_pages, pages_then_index);
    }
    if (is("glib"))
        run_pair(model_then_view, view_then_model);
    if (is("guard"))
        run_pair(use_instance, lock_then_use_instance);
    if (is("critical"))
        run_pair(critical_then_lock, lock_then_critical);
    if (is("future"))
        Pipeline<std::string, std::wstring, std::promise<std::string>>::await_result();
    if (is("openmp") && sum_in_parallel() && fork() == 0)
        _exit(sum_in_parallel());
    if (is("openmp"))
        sleep(1000);
    return is("fork") ? use_static_after_fork() : use_correctly();
}
