/* Files come back as they were written, are refused if damaged, and are replaced whole. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/syncscope/model/common.h"

#define MAGIC "\x89SYNCP\r\n"
#define VERSION_1 MAGIC "\1\0\0\0"
#define BYTES(literal) literal, sizeof literal - 1
#define FILE_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static _Thread_local struct file_error error;
static struct profile old, new;

static bool holds(const char *path, const struct profile *one, const struct profile *other)
{
    struct profile p;
    const bool same = profile_read(&p, path, &error) &&
                      (profiles_equal(&p, one) || (other && profiles_equal(&p, other)));

    profile_free(&p);
    return same;
}

/* Empty if the file is accepted. */
static const char *refusal(const char *path)
{
    struct profile p;
    const bool accepted = profile_read(&p, path, &error);

    profile_free(&p);
    return accepted ? "" : error.text;
}

static const char *path_of(int descriptor)
{
    static char path[32];

    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

/* An endless pipe is never closed, so a reader that wants more than was sent hangs. */
static const char *refusal_of(const void *bytes, size_t size, bool endless)
{
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], bytes, size), size);
    if (!endless)
        close(ends[1]);
    const char *text = refusal(path_of(ends[0]));
    close(ends[0]);
    if (endless)
        close(ends[1]);
    return text;
}

static void check_write_fails(const struct profile *p, const char *path, const char *why)
{
    assert_false(profile_write(p, path, &error));
    assert_string_equal(error.text, why);
}

static int set_up(__attribute__((unused)) void **state)
{
    old = random_profile(1, 4);
    new = random_profile(2, 300);
    return !profile_write(&old, "file", &error);
}

/* Fails if a temporary file is left. */
static int tear_down(void **state)
{
    glob_t left;

    unlink("file");
    profile_free(&old);
    profile_free(&new);
    return check_nothing_leaked(state) || glob("*", GLOB_ERR, NULL, &left) != GLOB_NOMATCH;
}

TEST(random_profiles_come_back_equal)
{
    for (unsigned seed = 0; seed < 300; seed++) {
        struct profile p = random_profile(seed, seed);

        if (!profile_write(&p, "file", &error) || !holds("file", &p, NULL))
            fail_msg("seed %u: %s", seed, refusal("file"));
        profile_free(&p);
    }
}

TEST(every_truncation_and_bit_flip_is_refused)
{
    unsigned char bytes[PIPE_BUF];
    const int file = open("file", O_RDONLY);
    const size_t size = (size_t)read(file, bytes, sizeof bytes);

    close(file);
    assert_string_equal(refusal_of(bytes, size, false), "");
    for (size_t cut = 1; cut < size; cut++)
        assert_memory_equal(refusal_of(bytes, cut, false), "truncated: ", 11);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= 1 << bit % 8;
        assert_string_not_equal(refusal_of(bytes, size, false), "");
        bytes[bit / 8] ^= 1 << bit % 8;
    }
}

TEST(each_fault_is_named_without_reading_further)
{
    const struct {
        const char *bytes;
        size_t size;
        bool endless;
        const char *fault;
    } cases[] = {
        {BYTES(VERSION_1 "\20\0\0\0\x55\x4b\xbb\xec\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), false, ""},
        {BYTES(""), false, "the file is empty"},
        {BYTES("#!"), false, "not a syncscope profile"},
        {BYTES(VERSION_1), false, "truncated: it ends inside its header"},
        {BYTES(MAGIC "\0\0\0\0\1\0\0\0crc."), true, "corrupt: there is no format version 0"},
        {BYTES(MAGIC "\3\0\0\0\1\0\0\0crc."), true,
         "its format is version 3, and this syncscope reads up to version 2; use a newer one"},
        {BYTES(VERSION_1 "\1\0\0\20crc."), true,
         "too large: it claims 268435457 bytes, and the limit is 256 MiB"},
        {BYTES(VERSION_1 "\0\0\0\20crc."), false, "truncated: it has 20 of its 268435476 bytes"},
        {BYTES(VERSION_1 "\1\0\0\0crc.ab"), true, "corrupt: it is longer than its header says"},
        {BYTES(VERSION_1 "\1\0\0\0crc.a"), false, "corrupt: its checksum is wrong"},
        {BYTES(VERSION_1 "\0\0\0\0\0\0\0\0"), false, "corrupt: a table runs past the end"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(refusal_of(cases[i].bytes, cases[i].size, cases[i].endless),
                            cases[i].fault);
    assert_string_equal(refusal("missing"), strerror(ENOENT));
    assert_string_equal(refusal("."), strerror(EISDIR));
}

TEST(any_allocation_may_fail)
{
    for (unsigned nth = 1; !failing_allocation; nth++) {
        assert_true(holds("file", &old, NULL));
        failing_allocation = nth;
        const bool written = profile_write(&new, "file", &error);
        assert_true(failing_allocation ? written
                                       : !written && !strcmp(error.text, strerror(ENOMEM)));
    }
    failing_allocation = 0;
    for (unsigned nth = 1; !failing_allocation; nth++) {
        failing_allocation = nth;
        const char *text = refusal("file");
        assert_true(failing_allocation ? !*text : strstr(text, "memory") != NULL);
    }
}

static void *read_until(void *done)
{
    do {
        if (!holds("file", &old, &new))
            return NULL;
    } while (!atomic_load((atomic_bool *)done));
    return done;
}

TEST(a_reader_sees_the_old_file_or_the_new)
{
    const int first = open("file", O_RDONLY);
    atomic_bool done = false;
    const pthread_t reader = start_thread(read_until, &done);
    bool written = true;

    for (int i = 0; i <= 200; i++)
        written &= profile_write(i % 2 ? &old : &new, "file", &error);
    done = true;
    assert_true(join_thread(reader) && written);
    /* Whatever the schedule, this shows that nothing was written in place. */
    assert_true(holds(path_of(first), &old, NULL));
    close(first);
}

TEST(a_failed_write_keeps_the_old_file)
{
    static char long_path[PATH_MAX];
    struct profile vast = new;
    struct rlimit usual;

    /* The small profile fails only when it is flushed. */
    (void)signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){30, usual.rlim_max});
    const bool written = profile_write(&new, "file", &error) || profile_write(&old, "file", &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(written);
    assert_string_equal(error.text, strerror(EFBIG));

    /* With rows of no size, one lock stands for a million. */
    vast.locks = (struct table){.rows = new.locks.rows, .count = MAX_LOCKS + 1};
    check_write_fails(&vast, "file", "the profile has outgrown the format's limits");
    check_write_fails(&new, "missing/file", strerror(ENOENT));
    check_write_fails(&new, memset(long_path, 'x', sizeof long_path - 1), strerror(ENAMETOOLONG));
    assert_true(holds("file", &old, NULL));
}

TEST(links_are_followed_and_only_regular_files_replaced)
{
    struct stat status;

    assert_false(symlink("file", "link") || mkfifo("fifo", 0600) || symlink("fifo", "to-fifo"));
    assert_true(profile_write(&new, "link", &error));
    assert_true(holds("file", &new, NULL));
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    check_write_fails(&new, ".", "not a regular file");
    check_write_fails(&new, "fifo", "not a regular file");
    check_write_fails(&new, "to-fifo", "not a regular file");
    assert_false(unlink("link") || unlink("fifo") || unlink("to-fifo"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_CASE(random_profiles_come_back_equal),
        FILE_CASE(every_truncation_and_bit_flip_is_refused),
        FILE_CASE(each_fault_is_named_without_reading_further),
        FILE_CASE(any_allocation_may_fail),
        FILE_CASE(a_reader_sees_the_old_file_or_the_new),
        FILE_CASE(a_failed_write_keeps_the_old_file),
        FILE_CASE(links_are_followed_and_only_regular_files_replaced),
    };
    char folder[] = "/tmp/syncscope-test-XXXXXX";

    umask(027);
    if (!mkdtemp(folder) || chdir(folder) != 0)
        die(1, "%s: %s", folder, strerror(errno));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(folder) != 0 || failures;
}
