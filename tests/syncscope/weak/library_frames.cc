// A bug that needs a switch in a thread that runs only code of the standard library.
#include <cstdlib>
#include <thread>
#include <utility>

int main()
{
    static std::pair<int, int> pair{0, 0};
    static std::pair<int, int> ones{1, 1};
    std::thread swapper(&std::pair<int, int>::swap, &pair, std::ref(ones));
    const int first = pair.first;
    const int second = pair.second;

    swapper.join();
    if (first > second)
        std::abort();
}
