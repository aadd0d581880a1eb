/* Usage: drive-sqlite shared|apart THREADS ROWS
 * Each thread inserts ROWS rows into a table of its own, and reads each one back. The threads share
 * one connection, or have one each. SQLite keeps its default settings. Prints the rows counted. */
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/options.h"
#include "support/system.h"

enum {
    MAX_THREADS = 64
};

struct worker {
    pthread_t thread;
    sqlite3 *database;
    int number;
    int64_t rows_found;
};

static int64_t rows;

static void require(int status, int expected)
{
    if (status != expected)
        die(EXIT_FAILURE, "%s", sqlite3_errstr(status));
}

static sqlite3 *open_database(int tables)
{
    sqlite3 *database;

    require(sqlite3_open(":memory:", &database), SQLITE_OK);
    for (int i = 0; i < tables; i++) {
        char *create = sqlite3_mprintf("CREATE TABLE t%d(k INTEGER PRIMARY KEY, v)", i);

        require(sqlite3_exec(database, create, NULL, NULL, NULL), SQLITE_OK);
        sqlite3_free(create);
    }
    return database;
}

/* `format` has a %d for the number of the worker's table. */
static sqlite3_stmt *prepare(const struct worker *worker, const char *format)
{
    char *text = sqlite3_mprintf(format, worker->number);
    sqlite3_stmt *statement;

    require(sqlite3_prepare_v2(worker->database, text, -1, &statement, NULL), SQLITE_OK);
    sqlite3_free(text);
    return statement;
}

static void *insert_and_read(void *argument)
{
    struct worker *worker = argument;
    sqlite3_stmt *insert = prepare(worker, "INSERT INTO t%d VALUES(?1, hex(?1))");
    sqlite3_stmt *count = prepare(worker, "SELECT count(*) FROM t%d WHERE k = ?1 AND v = hex(?1)");
    int64_t found = 0;

    for (int64_t key = 0; key < rows; key++) {
        require(sqlite3_bind_int64(insert, 1, key), SQLITE_OK);
        require(sqlite3_step(insert), SQLITE_DONE);
        require(sqlite3_reset(insert), SQLITE_OK);
        require(sqlite3_bind_int64(count, 1, key), SQLITE_OK);
        require(sqlite3_step(count), SQLITE_ROW);
        found += sqlite3_column_int64(count, 0);
        require(sqlite3_reset(count), SQLITE_OK);
    }
    sqlite3_finalize(insert);
    sqlite3_finalize(count);
    worker->rows_found = found;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4 || (strcmp(argv[1], "shared") != 0 && strcmp(argv[1], "apart") != 0))
        die(EXIT_USAGE, "usage: drive-sqlite shared|apart THREADS ROWS");
    const int threads = (int)parse_integer("THREADS", argv[2], 1, MAX_THREADS);
    sqlite3 *shared = strcmp(argv[1], "shared") == 0 ? open_database(threads) : NULL;
    struct worker workers[MAX_THREADS];
    int64_t found = 0;

    rows = (int64_t)parse_integer("ROWS", argv[3], 1, INT32_MAX);
    for (int i = 0; i < threads; i++) {
        workers[i].database = shared ? shared : open_database(threads);
        workers[i].number = i;
        workers[i].thread = start_thread(insert_and_read, &workers[i]);
    }
    for (int i = 0; i < threads; i++) {
        join_thread(workers[i].thread);
        found += workers[i].rows_found;
    }
    printf("%" PRId64 " rows\n", found);
    return finish_standard_output(EXIT_SUCCESS);
}
