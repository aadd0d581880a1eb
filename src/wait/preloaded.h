/* The tool in LD_PRELOAD, if there is one. sync/impl/tool.h describes what syncscope adds. */
#ifndef SYNC_WAIT_PRELOADED_H
#define SYNC_WAIT_PRELOADED_H

#include <sync/impl/tool.h>

/* At load time: the result of sync_preloaded_observer(), or NULL if nothing defines that. */
const sync_observer_t *sync_preloaded_find(void);

/* At any time: the same if the tool is syncscope, and otherwise NULL. */
const struct sync_impl_tool *sync_preloaded_syncscope(void);

/*
 * These surround a report to syncscope, and tell it which task makes the report. The first returns
 * the task, or NULL if the caller is a plain thread or the tool is not syncscope.
 */
const void *sync_preloaded_begin_report(void);
void sync_preloaded_end_report(const void *task);

#endif
