#ifndef EXAMPLES_SQLITE_MUTEXES_H
#define EXAMPLES_SQLITE_MUTEXES_H

/* Makes every mutex of SQLite a micro-lock. Call it before any other SQLite call. */
int use_libsync_in_sqlite(void);

#endif
