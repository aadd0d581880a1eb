/* For a file that has defined peer_configure_sqlite(). */
#ifndef BENCH_PEERS_SQLITE_LOOPS_H
#define BENCH_PEERS_SQLITE_LOOPS_H

#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "bench/peers/work.h"

static void configure_sqlite(void)
{
    if (peer_configure_sqlite() != SQLITE_OK || sqlite3_initialize() != SQLITE_OK)
        abort();
}

static sqlite3 *open_database(void)
{
    static pthread_once_t configured = PTHREAD_ONCE_INIT;
    sqlite3 *database;

    pthread_once(&configured, configure_sqlite);
    if (sqlite3_open(":memory:", &database) != SQLITE_OK ||
        sqlite3_exec(database, "CREATE TABLE t(k INTEGER PRIMARY KEY, v)", NULL, NULL, NULL))
        abort();
    return database;
}

static void write_rows(struct job *job, sqlite3 *database)
{
    struct job own = *job;
    sqlite3_stmt *replace;

    if (sqlite3_prepare_v2(database, "REPLACE INTO t VALUES(?1, hex(?1))", -1, &replace, NULL))
        abort();
    for (; !time_is_up(&own); own.operations++) {
        own.state = work(own.state, 1);
        if (sqlite3_bind_int(replace, 1, (int)(own.state >> 54)) ||
            sqlite3_step(replace) != SQLITE_DONE || sqlite3_reset(replace))
            abort();
    }
    *job = own;
}

static sqlite3 *shared_database;

static void open_shared_database(void)
{
    shared_database = open_database();
}

/* The threads fight over one connection's mutex. */
BENCH_LOOP(sqlite_shared)
{
    static pthread_once_t opened = PTHREAD_ONCE_INIT;

    pthread_once(&opened, open_shared_database);
    write_rows(job, shared_database);
}

/* Each has a database of its own, and they meet only at the allocator's and page cache's mutexes.
 */
BENCH_LOOP(sqlite_apart)
{
    write_rows(job, open_database());
}

#endif
