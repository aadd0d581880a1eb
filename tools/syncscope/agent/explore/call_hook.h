/* How libsyncscope-explore.so calls the agent's hooks, which are missing if there is no agent. */
#ifndef SYNCSCOPE_AGENT_EXPLORE_CALL_HOOK_H
#define SYNCSCOPE_AGENT_EXPLORE_CALL_HOOK_H

#include "agent/explore/hooks.h"

#pragma weak syncscope_explore_access
#pragma weak syncscope_explore_load
#pragma weak syncscope_explore_store
#pragma weak syncscope_explore_modify
#pragma weak syncscope_explore_modified
#pragma weak syncscope_explore_fails_spuriously
#pragma weak syncscope_explore_fence
#pragma weak syncscope_explore_loaded
#pragma weak syncscope_explore_enter
#pragma weak syncscope_explore_leave
#pragma weak syncscope_explore_release
#pragma weak syncscope_explore_acquire
#pragma weak syncscope_explore_ignore
#pragma weak syncscope_explore_allow_races

#define CALL_HOOK(hook, ...) \
    (syncscope_explore_##hook ? syncscope_explore_##hook(__VA_ARGS__) : (void)0)

/* For a hook that returns bool. */
#define ASK_HOOK(hook, ...) (syncscope_explore_##hook && syncscope_explore_##hook(__VA_ARGS__))

#endif
