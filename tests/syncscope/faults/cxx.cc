// The same through the C++ library. With no argument it lists its cases.
#include <cstdio>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

namespace bank
{

struct account {
    std::mutex guard;
};

static __attribute__((noinline)) void transfer(account &from, account &to)
{
    const std::lock_guard<std::mutex> outer(from.guard);
    const std::lock_guard<std::mutex> inner(to.guard);
}

} // namespace bank

static void inversion()
{
    const auto accounts = std::make_unique<bank::account[]>(2);

    bank::transfer(accounts[0], accounts[1]);
    std::thread(bank::transfer, std::ref(accounts[1]), std::ref(accounts[0])).join();
}

static void scoped_and_reused()
{
    for (size_t i = 0; i < 4; i++) {
        const auto accounts = std::make_unique<bank::account[]>(2);

        bank::transfer(accounts[i % 2], accounts[1 - i % 2]);

        const std::scoped_lock both(accounts[1 - i % 2].guard, accounts[i % 2].guard);
    }
}

static void broken_promise()
{
    std::promise<int> promise;

    promise.get_future().wait();
}

static void once_throws()
{
    std::once_flag flag;

    for (int i = 0; i < 100; i++) {
        try {
            std::call_once(flag, [] { throw 1; });
        } catch (int) {
        }
    }
}

static void once_throws_on_thread()
{
    std::thread(once_throws).join();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name, *expected;
        void (*run)();
    } faults[] = {
        {"cxx-inversion", "lock-order", inversion},
        {"cxx-scoped-and-reused", "clean", scoped_and_reused},
        {"cxx-broken-promise", "stuck-wait", broken_promise},
        {"cxx-once-throws", "clean", once_throws_on_thread},
    };

    for (const auto &fault : faults) {
        if (argc == 1)
            std::printf("%s %s\n", fault.name, fault.expected);
        else if (std::string(argv[1]) == fault.name)
            fault.run();
    }
}
