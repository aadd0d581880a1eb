/*
 * SQLite with every mutex replaced, under concurrent writers. Half of them share one connection.
 * The others have their own, and meet in the write-ahead log.
 */
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutexes.h"

enum {
    WRITERS = 8,
    ROWS_EACH = 500,
    BUSY_TIMEOUT_MS = 60000,
};

static char path[] = "/tmp/example-sqlite-XXXXXX";

static void require(sqlite3 *database, int status)
{
    if (status == SQLITE_OK)
        return;
    (void)fprintf(stderr, "%s: %s\n", path,
                  database ? sqlite3_errmsg(database) : sqlite3_errstr(status));
    _Exit(EXIT_FAILURE);
}

static void run(sqlite3 *database, const char *sql)
{
    require(database, sqlite3_exec(database, sql, NULL, NULL, NULL));
}

static sqlite3 *connect(void)
{
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_FULLMUTEX;
    sqlite3 *database;

    require(NULL, sqlite3_open_v2(path, &database, flags, NULL));
    require(database, sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS));
    run(database, "PRAGMA synchronous = OFF");
    return database;
}

static void *write_rows(void *shared)
{
    sqlite3 *database = shared ? shared : connect();

    for (int row = 0; row < ROWS_EACH; row++)
        run(database, "INSERT INTO moves VALUES(random(), hex(randomblob(40)))");
    if (!shared)
        require(NULL, sqlite3_close(database));
    return NULL;
}

/* Prints the query's first value. Returns whether that is `expected`. */
static int answers(sqlite3 *database, const char *sql, const char *expected)
{
    sqlite3_stmt *query;

    require(database, sqlite3_prepare_v2(database, sql, -1, &query, NULL));
    const char *answer =
        sqlite3_step(query) == SQLITE_ROW ? (const char *)sqlite3_column_text(query, 0) : "no row";
    const int right = strcmp(answer, expected) == 0;
    printf("%s: %s\n", sql, answer);
    require(database, sqlite3_finalize(query));
    return right;
}

int main(void)
{
    pthread_t writers[WRITERS];
    char rows[16];

    const int file = mkstemp(path);
    if (file < 0) {
        perror(path);
        return EXIT_FAILURE;
    }
    close(file);
    require(NULL, use_libsync_in_sqlite());

    sqlite3 *database = connect();
    run(database, "PRAGMA journal_mode = WAL;"
                  "CREATE TABLE moves(amount, note); CREATE INDEX by_note ON moves(note)");
    for (int i = 0; i < WRITERS; i++) {
        if (pthread_create(&writers[i], NULL, write_rows, i % 2 ? database : NULL) != 0)
            return EXIT_FAILURE;
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);

    (void)snprintf(rows, sizeof rows, "%d", WRITERS * ROWS_EACH);
    const int sound = answers(database, "SELECT count(*) FROM moves", rows) &&
                      answers(database, "PRAGMA integrity_check", "ok");
    require(NULL, sqlite3_close(database));
    unlink(path);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
