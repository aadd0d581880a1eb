// Message.Relaxed has a data race, and the other tests are correct.
#include <atomic>
#include <future>
#include <gtest/gtest.h>
#include <memory>
#include <thread>

namespace
{

void pass_message(std::memory_order order)
{
    int message = 0;
    std::atomic<bool> ready{false};
    std::thread sender([&] {
        message = 42;
        ready.store(true, order);
    });

    if (ready.load(std::memory_order_acquire))
        EXPECT_EQ(message, 42);
    sender.join();
}

int constant()
{
    static const auto value = std::make_shared<int>(21);

    return *value;
}

} // namespace

TEST(Message, Relaxed)
{
    pass_message(std::memory_order_relaxed);
}

TEST(Message, Released)
{
    pass_message(std::memory_order_release);
}

TEST(Message, ThroughFuture)
{
    auto half = std::async(std::launch::async, constant);

    EXPECT_EQ(constant() + half.get(), 42);
}
