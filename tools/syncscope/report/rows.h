/* Tables and strings for the command, which ends with a message if memory runs out. */
#ifndef SYNCSCOPE_REPORT_ROWS_H
#define SYNCSCOPE_REPORT_ROWS_H

#include "model/profile.h"

void require_memory(bool got);

/* The number of the row with that key, which is added if need be. */
uint32_t row_of(struct table *table, const void *key);

uint32_t string_of(struct profile *profile, const char *text);
__attribute__((format(printf, 2, 3))) uint32_t string_of_format(struct profile *profile,
                                                                const char *format, ...);

#endif
