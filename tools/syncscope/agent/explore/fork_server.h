/*
 * The fork server. In a search, the process stops before the program's constructors and forks one
 * child for each run that the command requests. So the cost of exec and of dynamic linking is paid
 * only once.
 */
#ifndef SYNCSCOPE_AGENT_EXPLORE_FORK_SERVER_H
#define SYNCSCOPE_AGENT_EXPLORE_FORK_SERVER_H

/* Returns only in a child, which makes one run. */
void fork_server_serve(void);

#endif
