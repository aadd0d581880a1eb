// Runs one scenario under Relacy. Each address that the C code accesses atomically is shadowed by
// one of Relacy's atomics, and starts as zero in every schedule.
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>

#include <relacy/relacy.hpp>

#include "model.h"

const scenario *model_scenario;

namespace
{

rl::debug_info info(model_site site)
{
    return {site.function, site.file, site.line};
}

rl::memory_order convert(int order)
{
    switch (order) {
    case __ATOMIC_RELAXED:
        return rl::mo_relaxed;
    case __ATOMIC_ACQUIRE:
        return rl::mo_acquire;
    case __ATOMIC_RELEASE:
        return rl::mo_release;
    case __ATOMIC_ACQ_REL:
        return rl::mo_acq_rel;
    default:
        return rl::mo_seq_cst;
    }
}

struct Cell {
    rl::atomic<uint64_t> value{0};
    uint64_t previous = 0; // before the last write
    int stack_of = -1;
    bool freed = false;
};

struct Thread {
    const void *blocked_on = nullptr;
    bool finished = false;
    bool has_timed_out = false;
    // Asleep until a deadline that passes only when nobody else can run.
    bool timeout_deferred = false;
    bool has_stored_seq_cst = false;
};

struct World {
    std::optional<Cell> cells[96];
    const volatile void *addresses[97] = {}; // of the cells, apart so that a search is quick
    std::pair<const volatile void *, uint64_t> hints[96] = {};
    rl::var<int> variables[2] = {0, 0};
    Thread threads[MODEL_MAX_THREADS];
    int thread_count = 0;
    int finished_count = 0;
    int stale_reads = 0;
    bool set_up = false;
};

World *world;

Thread &self()
{
    return world->threads[rl::ctx().current_thread()];
}

bool is_on_own_stack(const volatile void *address)
{
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));

    return reinterpret_cast<uintptr_t>(address) - frame < 16384;
}

Cell &cell_at(const volatile void *address)
{
    for (size_t i = 0;; i++) {
        if (world->addresses[i] == address)
            return *world->cells[i];
        if (world->addresses[i] != nullptr)
            continue;
        RL_ASSERT(i < std::size(world->cells) && world->cells[i].has_value());
        world->addresses[i] = address;
        if (is_on_own_stack(address))
            world->cells[i]->stack_of = rl::ctx().current_thread();
        return *world->cells[i];
    }
}

// A hint is an ordinary variable, which every thread sees at once.
uint64_t access_hint(model_operation operation, const volatile void *address, uint64_t value,
                     uint64_t expected)
{
    auto *hint = world->hints;

    while (hint->first != address && hint->first != nullptr) {
        hint++;
        RL_ASSERT(hint < std::end(world->hints));
    }
    hint->first = address;

    const uint64_t old = hint->second;
    RL_ASSERT(operation == MODEL_LOAD || operation == MODEL_STORE || operation == MODEL_ADD ||
              operation == MODEL_CAS);
    if (operation == MODEL_ADD)
        hint->second += value;
    else if (operation == MODEL_STORE || (operation == MODEL_CAS && old == expected))
        hint->second = value;
    return old;
}

// The caller is about to block or finish. If that leaves nobody running, time passes.
void let_time_pass()
{
    int sleeper = -1;

    for (int i = 0; i < world->thread_count; i++) {
        const Thread &thread = world->threads[i];

        if (!thread.finished && thread.blocked_on == nullptr)
            return;
        if (thread.blocked_on != nullptr && thread.timeout_deferred &&
            (sleeper < 0 || &world->threads[sleeper] == &self()))
            sleeper = i;
    }
    if (sleeper < 0)
        return;
    world->threads[sleeper].blocked_on = nullptr;
    if (&world->threads[sleeper] != &self())
        rl::ctx().unpark_thread(sleeper, false, RL_INFO);
}

// Returns false on timeout. A thread's first timeout may come at once, after which it resumes at
// any moment. Later ones are deferred, or a thread that polls would make the search endless.
// Relacy's own timed park is no use: with two sleepers it can resume a finished thread.
bool block(const void *address, bool timed)
{
    Thread &thread = self();

    thread.timeout_deferred = timed;
    if (!timed || thread.has_timed_out || model_choose()) {
        thread.blocked_on = address;
        let_time_pass();
    }
    if (thread.blocked_on != nullptr)
        rl::ctx().park_current_thread(false, false, false, RL_INFO);
    else
        rl::yield(1, RL_INFO);
    thread.has_timed_out |= thread.timeout_deferred;
    return !thread.timeout_deferred;
}

bool unblock(const void *address, uint32_t count)
{
    bool found = false;

    for (int i = 0; i < world->thread_count; i++) {
        if (world->threads[i].blocked_on != address)
            continue;
        world->threads[i].blocked_on = nullptr;
        world->threads[i].timeout_deferred = false;
        rl::ctx().unpark_thread(i, false, RL_INFO);
        found = true;
        if (--count == 0)
            break;
    }
    return found;
}

// The newest value, which is what the kernel or an atomic instruction sees.
uint64_t newest(Cell &cell)
{
    const rl::preemption_disabler one_step(rl::ctx());
    uint64_t value = UINT64_MAX;

    cell.value(RL_INFO).compare_exchange_strong(value, value, rl::mo_relaxed, rl::mo_relaxed);
    return value;
}

// A schedule has only so many stale reads, as it has only so many preemptions.
uint64_t load(Cell &cell, rl::memory_order order, model_site site)
{
    const uint64_t current = cell.value.debug_value();
    uint64_t value = ~current;

    if (cell.previous == current || world->stale_reads >= (model_has(TWO_STALE_READS) ? 2 : 1)) {
        cell.value(info(site)).compare_exchange_strong(value, value, order, order);
        return value;
    }
    value = cell.value(info(site)).load(order);
    world->stale_reads += static_cast<int>(value != current);
    return value;
}

// C11 orders a sequentially consistent store and load against another thread's fence, but Relacy
// orders them only against other such accesses. So we put a fence between the two.
void order_store_before_load(model_operation operation, int order, model_site site)
{
    if (!world->set_up || order != __ATOMIC_SEQ_CST)
        return;
    if (operation == MODEL_LOAD && self().has_stored_seq_cst)
        rl::atomic_thread_fence(rl::mo_seq_cst, info(site));
    self().has_stored_seq_cst = operation == MODEL_STORE;
}

uint64_t write(Cell &cell, model_operation operation, uint64_t value, int order, uint64_t expected,
               int failure, model_site site)
{
    auto atomic = cell.value(info(site));

    if (operation != MODEL_CAS || cell.value.debug_value() == expected)
        cell.previous = cell.value.debug_value();
    switch (operation) {
    case MODEL_STORE:
        atomic.store(value, convert(order));
        return 0;
    case MODEL_EXCHANGE:
        return atomic.exchange(value, convert(order));
    case MODEL_OR:
        return atomic.fetch_or(value, convert(order));
    case MODEL_AND:
        return atomic.fetch_and(value, convert(order));
    case MODEL_XOR:
        return atomic.fetch_xor(value, convert(order));
    case MODEL_ADD:
        return atomic.fetch_add(value, convert(order));
    default:
        atomic.compare_exchange_strong(expected, value, convert(order), convert(failure));
        return expected;
    }
}

template <int count> struct Suite : rl::test_suite<Suite<count>, count> {
    World state;

    void before()
    {
        world = &state;
        // Making them is much of a schedule's cost.
        for (int i = 0; i < (model_has(ROOMY) ? 96 : 48); i++)
            state.cells[i].emplace();
        state.thread_count = count;
        model_begin();
        state.set_up = true;
    }

    void thread(unsigned index)
    {
        model_scenario->threads[index]();
        for (std::optional<Cell> &cell : state.cells) {
            if (cell && cell->stack_of == static_cast<int>(index))
                cell->freed = true;
        }
        self().finished = true;
        if (++state.finished_count == count - 1)
            unblock(&state.finished_count, 1);
        let_time_pass();
    }

    void after()
    {
        model_end();
    }
};

bool run(scenario chosen, const char *context_bound)
{
    std::ostream nowhere(nullptr);
    rl::test_params params;

    if (context_bound != nullptr)
        chosen.context_bound = static_cast<unsigned>(std::stoul(context_bound));
    model_scenario = &chosen;
    params.search_type = chosen.context_bound == EXHAUSTIVE ? rl::sched_full : rl::sched_bound;
    params.context_bound = chosen.context_bound;
    params.progress_stream = &nowhere;
    return chosen.threads[2] != nullptr ? rl::simulate<Suite<3>>(params)
                                        : rl::simulate<Suite<2>>(params);
}

} // namespace

uint64_t model_atomic(model_operation operation, const volatile void *address, uint64_t value,
                      int order, uint64_t expected, int failure, model_site site)
{
    const bool is_hint = model_is_hint(operation, address, site);

    model_before_access(operation, address, site.function);
    if (is_hint)
        return access_hint(operation, address, value, expected);
    if (model_is_interesting(address, order, site))
        rl::ctx().sched();

    const rl::preemption_disabler one_step(rl::ctx());
    Cell &cell = cell_at(address);

    if (cell.freed)
        rl::ctx().fail_test("", rl::test_result_access_to_freed_memory, info(site));
    order_store_before_load(operation, order, site);
    if (operation == MODEL_LOAD)
        return load(cell, convert(order), site);

    const uint64_t before = cell.value.debug_value();
    const uint64_t result = write(cell, operation, value, order, expected, failure, site);
    model_after_write(address, cell.value.debug_value() & ~before, order, site.function);
    return result;
}

void model_fence(model_site site)
{
    rl::atomic_thread_fence(rl::mo_seq_cst, info(site));
}

void model_membarrier(void)
{
    rl::ctx().sched();
    rl::systemwide_fence(RL_INFO);
}

void model_touch(unsigned variable, model_site site)
{
    world->variables[variable](info(site)) += 1;
}

void model_peek(unsigned variable, model_site site)
{
    (void)static_cast<int>(world->variables[variable](info(site)));
}

unsigned model_thread(void)
{
    return world->set_up ? rl::ctx().current_thread() : 0;
}

void model_free(const volatile void *address)
{
    cell_at(address).freed = true;
}

void model_fail(const char *message, model_site site)
{
    rl::ctx().fail_test(message, rl::test_result_user_assert_failed, info(site));
}

bool model_choose(void)
{
    return rl::ctx().rand(2, rl::sched_type_user) != 0;
}

bool model_sleep(const void *word, uint32_t expected, bool timed)
{
    if (model_has(REAL_BUCKET_LOCKS | REAL_FUTEX_CALLS))
        rl::ctx().sched();
    return newest(cell_at(word)) != expected || block(word, timed);
}

bool model_wake(const void *word)
{
    if (model_has(REAL_BUCKET_LOCKS | REAL_FUTEX_CALLS))
        rl::ctx().sched();
    return unblock(word, 1);
}

void model_mutex_lock(const void *mutex)
{
    Cell &cell = cell_at(mutex);

    rl::ctx().sched();
    while (cell.value.debug_value() != 0)
        block(mutex, false);
    const rl::preemption_disabler one_step(rl::ctx());
    cell.value(RL_INFO).exchange(1, rl::mo_acquire);
    cell.previous = 0;
}

void model_mutex_unlock(const void *mutex)
{
    const rl::preemption_disabler one_step(rl::ctx());

    cell_at(mutex).value(RL_INFO).store(0, rl::mo_release);
    cell_at(mutex).previous = 1;
    unblock(mutex, MODEL_MAX_THREADS);
}

void model_stop(void)
{
    if (world->finished_count < world->thread_count - 1)
        block(&world->finished_count, false);
}

int main(int argc, char **argv)
{
    for (const scenario *table :
         {core_scenarios, primitive_scenarios, embedding_scenarios, stopped_scenarios,
          mutex_scenarios, barrier_scenarios, task_scenarios}) {
        for (const scenario *row = table; row->name != nullptr; row++) {
            if (argc == 1)
                std::puts(row->name);
            else if (std::strcmp(argv[1], row->name) == 0)
                return run(*row, argv[2]) ? 0 : 1;
        }
    }
    if (argc == 1)
        return 0;
    std::cerr << "no such scenario; run without arguments for the list\n";
    return 2;
}
