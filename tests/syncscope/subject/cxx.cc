// The C++ library's own locks and waits, with names that need demangling.
#include <future>
#include <mutex>
#include <shared_mutex>

extern "C" {
#include "blocking.h"
}

namespace shop
{

std::mutex till;
std::shared_mutex stock;
std::promise<void> delivery; // NOLINT(cert-err58-cpp): a failure here should end the test

template <typename Lock, Lock &lock> struct Customer {
    static __attribute__((noinline)) void queue()
    {
        const std::lock_guard<Lock> guard(lock);
    }
};

template <typename Lock, Lock &lock> __attribute__((noinline)) void serve_slowly()
{
    waiter customer = {Customer<Lock, lock>::queue};
    {
        const std::lock_guard<Lock> guard(lock);
        start_waiter(&customer);
    }
    pthread_join(customer.thread, nullptr);
}

std::mutex safe;
waiter thief = {Customer<std::mutex, safe>::queue};

// Its unlock is a tail call, so the frame that stands for it is the one that took the lock.
__attribute__((noinline)) void lock_up()
{
    const std::lock_guard<std::mutex> guard(safe);

    start_waiter(&thief);
}

__attribute__((noinline)) void await_delivery()
{
    delivery.get_future().wait();
}

} // namespace shop

int main()
{
    waiter clerk = {shop::await_delivery};

    alarm(60);
    shop::serve_slowly<std::mutex, shop::till>();
    shop::serve_slowly<std::shared_mutex, shop::stock>();
    shop::lock_up();
    pthread_join(shop::thief.thread, nullptr);
    start_waiter(&clerk);
    shop::delivery.set_value();
    pthread_join(clerk.thread, nullptr);
}
