/*
 * Usage: races [NAME [fixed]]
 * Programs with a data race or a bug of weak memory, each with a corrected twin; and correct ones
 * that a race detector could mistake. With no argument it lists them.
 */
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sanitizer/tsan_interface.h>
#include <sync/microlock.h>

#include "unseen.h"

void __tsan_write_range(void *address, unsigned long size);
void AnnotateHappensBefore(const char *file, int line, const volatile void *address);
void AnnotateHappensAfter(const char *file, int line, const volatile void *address);
void AnnotateBenignRaceSized(const char *file, int line, const volatile void *address, size_t size,
                             const char *description);

#define LOAD(variable, order) atomic_load_explicit(&(variable), memory_order_##order)
#define STORE(variable, value, order) \
    atomic_store_explicit(&(variable), value, memory_order_##order)

static bool fixed;
int payload, other_payload;
char neighbours[2];
static atomic_int flag, other_flag;
static int *block;

struct task {
    void (*function)(void);
};

static void *run_task(void *task)
{
    ((struct task *)task)->function();
    return NULL;
}

static void both(void (*one)(void), void (*other)(void))
{
    struct task tasks[] = {{one}, {other}};
    pthread_t threads[2];

    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run_task, &tasks[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void increment(void)
{
    payload++;
}

static void increment_under_lock(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    increment();
    pthread_mutex_unlock(&lock);
}

static void one_side_unlocked(void)
{
    both(increment_under_lock, fixed ? increment_under_lock : increment);
}

static void lost_update(void)
{
    one_side_unlocked();
    assert(payload == 2);
}

static void increment_under_rwlock(void)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

    (fixed ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&lock);
    increment();
    pthread_rwlock_unlock(&lock);
}

static void writes_under_read_lock(void)
{
    both(increment_under_rwlock, increment_under_rwlock);
}

static void publish(void)
{
    payload = 1;
    STORE(flag, 1, release);
}

static void publish_relaxed(void)
{
    payload = 1;
    STORE(flag, 1, relaxed);
}

static void consume(void)
{
    if (LOAD(flag, acquire))
        assert(payload == 1);
}

static void consume_relaxed(void)
{
    if (LOAD(flag, relaxed))
        assert(payload == 1);
}

static void no_release(void)
{
    both(fixed ? publish : publish_relaxed, consume);
}

static void no_acquire(void)
{
    both(publish, fixed ? consume : consume_relaxed);
}

static void publish_by_fence(void)
{
    if (!fixed)
        atomic_thread_fence(memory_order_release);
    payload = 1;
    if (fixed)
        atomic_thread_fence(memory_order_release);
    STORE(flag, 1, relaxed);
}

static void consume_by_fence(void)
{
    if (LOAD(flag, relaxed)) {
        atomic_thread_fence(memory_order_acquire);
        assert(payload == 1);
    }
}

static void misplaced_fence(void)
{
    both(publish_by_fence, consume_by_fence);
}

static void publish_then_overwrite(void)
{
    publish();
    if (fixed)
        atomic_fetch_add_explicit(&flag, 1, memory_order_relaxed);
    else
        STORE(flag, 2, relaxed);
}

static void publish_by_exchange(void)
{
    payload = 1;
    atomic_exchange_explicit(&flag, 1, fixed ? memory_order_release : memory_order_relaxed);
}

static void exchange_lacks_release(void)
{
    both(publish_by_exchange, consume);
}

static void reread_and_increment(void)
{
    for (int i = 0; i < 8; i++)
        (void)*(volatile int *)&other_payload;
    (fixed ? increment_under_lock : increment)();
}

static void rereads(void)
{
    both(reread_and_increment, reread_and_increment);
}

static void broken_release_sequence(void)
{
    both(publish_then_overwrite, consume);
}

static void drop_reference(void)
{
    assert(*block == 7);
    if (atomic_fetch_add_explicit(&flag, 1, memory_order_release) == 1) {
        if (fixed)
            atomic_thread_fence(memory_order_acquire);
        free(block);
    }
}

static void races_with_free(void)
{
    block = malloc(sizeof *block);
    *block = 7;
    both(drop_reference, drop_reference);
}

static void free_then_publish(void)
{
    if (!fixed)
        free(block);
    STORE(flag, 1, release);
}

static void use_once_published(void)
{
    if (LOAD(flag, acquire))
        payload = *(volatile int *)block;
}

static void uses_after_free(void)
{
    block = malloc(sizeof *block);
    *block = 7;
    both(free_then_publish, use_once_published);
}

static void store_both_flags(void)
{
    STORE(other_flag, 1, relaxed);
    STORE(flag, 1, release);
}

static void load_both_flags(void)
{
    if (fixed ? LOAD(flag, acquire) : LOAD(flag, relaxed))
        assert(LOAD(other_flag, relaxed));
}

static void loads_reordered(void)
{
    both(store_both_flags, load_both_flags);
}

static void swap_once(void)
{
    int expected = 0;

    assert(fixed ? atomic_compare_exchange_strong(&flag, &expected, 1)
                 : atomic_compare_exchange_weak(&flag, &expected, 1));
}

static void weak_swap_is_not_retried(void)
{
    both(swap_once, increment);
}

__extension__ typedef unsigned __int128 wide_t;
static _Atomic wide_t wide;

static void publish_wide(void)
{
    payload = 1;
    if (fixed)
        STORE(wide, (wide_t)1 << 100, release);
    else
        STORE(wide, (wide_t)1 << 100, relaxed);
}

static void consume_wide(void)
{
    if (LOAD(wide, acquire) >> 100)
        assert(payload == 1);
}

static void wide_atomic(void)
{
    both(publish_wide, consume_wide);
}

static void publish_annotated(void)
{
    payload = 1;
    __tsan_release(&payload);
    other_payload = 1;
    if (fixed)
        AnnotateHappensBefore(__FILE__, __LINE__, &other_payload);
    STORE(flag, 1, relaxed);
}

static void consume_annotated(void)
{
    if (LOAD(flag, relaxed)) {
        __tsan_acquire(&payload);
        assert(payload == 1);
        AnnotateHappensAfter(__FILE__, __LINE__, &other_payload);
        assert(other_payload == 1);
    }
}

static void annotated(void)
{
    both(publish_annotated, consume_annotated);
}

static void declared_benign(void)
{
    AnnotateBenignRaceSized(__FILE__, __LINE__, fixed ? &payload : &other_payload, sizeof payload,
                            "a statistic");
    both(increment, increment);
}

static void increment_under_unseen_lock(void)
{
    unseen_lock();
    if (!fixed)
        unseen_unlock();
    increment();
    if (fixed)
        unseen_unlock();
}

static void lock_in_plain_library(void)
{
    both(increment_under_unseen_lock, increment_under_unseen_lock);
}

static void increment_in_callback(void)
{
    unseen_call_locked(increment);
}

static void callback_from_plain_library(void)
{
    both(increment_in_callback, fixed ? increment_in_callback : increment);
}

static void copy_in_library(void)
{
    /* A call through a pointer is not seen, so nothing seems to order the library's copies. */
    static __typeof__(unseen_copy) *volatile copy = unseen_copy;

    copy(&other_payload, &(int){1}, sizeof other_payload);
    if (!fixed)
        increment();
}

static void plain_library_copies(void)
{
    both(copy_in_library, copy_in_library);
}

static void increment_under_microlock(void)
{
    static sync_microlock_t lock;

    sync_microlock_lock(&lock);
    increment();
    sync_microlock_unlock(&lock);
}

static void microlock(void)
{
    both(increment_under_microlock, fixed ? increment_under_microlock : increment);
}

static sem_t posted;
static pthread_barrier_t barrier;

static void initialize(void)
{
    other_payload = 1;
}

static void meet(bool leads)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, initialize);
    assert(other_payload == 1);
    if (!leads)
        sem_wait(&posted);
    increment();
    if (leads)
        sem_post(&posted);
    if (fixed)
        pthread_barrier_wait(&barrier);
    assert(payload > 0);
    neighbours[leads] = 1;
}

static void lead(void)
{
    meet(true);
}

static void follow(void)
{
    meet(false);
}

static void once_semaphore_barrier(void)
{
    sem_init(&posted, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    both(lead, follow);
}

static __attribute__((noinline)) void touch(volatile int *memory)
{
    ++*memory;
}

static void *use_fresh_memory(void *unused)
{
    static _Thread_local int own;
    int local = 0;
    int *heap = calloc(1, sizeof *heap);

    touch(&own);
    touch(&local);
    touch(heap);
    heap = realloc(heap, 4096);
    touch(heap);
    free(heap);

    int *pages = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch(pages);
    pages = mremap(pages, 1 << 16, 1 << 22, MREMAP_MAYMOVE);
    touch(pages);
    munmap(pages, 1 << 22);
    if (!fixed)
        increment();
    return unused;
}

/* Nothing orders these threads, and each gets the stack and the heap of one that has ended. */
static void reused_memory(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;

        pthread_create(&thread, NULL, use_fresh_memory, NULL);
        pthread_detach(thread);
        sleep(1);
    }
}

enum {
    HUGE_SIZE = 1 << 30
};

static void write_first_word(void)
{
    touch(block);
    STORE(flag, 1, release);
}

static void write_every_word(void)
{
    if (fixed ? LOAD(flag, acquire) : LOAD(flag, relaxed))
        __tsan_write_range(block, HUGE_SIZE);
}

/* Shadow for all of that would take ten gigabytes in each run. */
static void huge_access(void)
{
    block = mmap(NULL, HUGE_SIZE, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    both(write_first_word, write_every_word);
}

static void raise_flag(void)
{
    STORE(flag, 1, relaxed);
}

static void look_after_a_while(void)
{
    if (fixed)
        sleep(1);
    else
        sched_yield();
    assert(LOAD(flag, relaxed));
}

static void store_arrives_in_time(void)
{
    both(raise_flag, look_after_a_while);
}

/* A counter that begins above zero must not be taken for one that unseen code has released. */
static atomic_int initialized_count = 1;
static atomic_int *count;

static void count_then_read(void)
{
    if (fixed ? LOAD(flag, acquire) : LOAD(flag, relaxed)) {
        atomic_fetch_add(count, 1);
        other_payload = payload;
    }
}

static void counts_from_initializer(void)
{
    count = &initialized_count;
    both(publish, count_then_read);
}

static void counts_from_plain_write(void)
{
    int *plain = malloc(sizeof *plain);

    *plain = 1;
    count = (atomic_int *)plain;
    both(publish, count_then_read);
    free(plain);
}

static void reset_then_raise(void)
{
    STORE(other_flag, 5, relaxed);
    fixed ? STORE(flag, 1, release) : STORE(flag, 1, relaxed);
}

static void swap_once_raised(void)
{
    if (LOAD(flag, acquire))
        assert(atomic_compare_exchange_strong(&other_flag, &(int){5}, 6));
}

static void swap_misses_store(void)
{
    both(reset_then_raise, swap_once_raised);
}

static union {
    _Atomic uint32_t whole;
    _Atomic uint16_t halves[2];
} word;

static void clear_word(void)
{
    payload = 1;
    STORE(word.whole, 0, release);
}

static void read_halves(void)
{
    (void)LOAD(word.halves[0], relaxed);
    if (!(fixed ? LOAD(word.halves[1], acquire) : LOAD(word.halves[1], relaxed)))
        other_payload = payload;
}

static void mixed_sizes(void)
{
    STORE(word.whole, UINT32_MAX, relaxed);
    both(clear_word, read_halves);
}

int main(int argc, char **argv)
{
#define CASE(function, kind)      \
    {                             \
#function, function, kind \
    }
    static const struct {
        const char *name;
        void (*function)(void);
        const char *kind;
    } cases[] = {
        CASE(one_side_unlocked, "data-race"),
        CASE(lost_update, "data-race"),
        CASE(writes_under_read_lock, "data-race"),
        CASE(no_release, "data-race"),
        CASE(no_acquire, "data-race"),
        CASE(misplaced_fence, "data-race"),
        CASE(broken_release_sequence, "data-race"),
        CASE(exchange_lacks_release, "data-race"),
        CASE(rereads, "data-race"),
        CASE(races_with_free, "data-race"),
        CASE(uses_after_free, "data-race"),
        CASE(loads_reordered, "crash"),
        CASE(weak_swap_is_not_retried, "crash"),
        CASE(wide_atomic, "data-race"),
        CASE(annotated, "data-race"),
        CASE(declared_benign, "data-race"),
        CASE(lock_in_plain_library, "data-race"),
        CASE(callback_from_plain_library, "data-race"),
        CASE(plain_library_copies, "data-race"),
        CASE(microlock, "data-race"),
        CASE(once_semaphore_barrier, "data-race"),
        CASE(reused_memory, "data-race"),
        CASE(huge_access, "data-race"),
        CASE(store_arrives_in_time, "crash"),
        CASE(counts_from_initializer, "data-race"),
        CASE(counts_from_plain_write, "data-race"),
        CASE(swap_misses_store, "crash"),
        CASE(mixed_sizes, "data-race"),
    };

    fixed = argc > 2;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc == 1)
            printf("%s %s\n", cases[i].name, cases[i].kind);
        else if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].function();
    }
    return 0;
}
