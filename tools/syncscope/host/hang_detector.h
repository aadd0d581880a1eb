/*
 * Decides whether the whole run hangs. An agent can tell only that every thread of its own process
 * is blocked. That is a hang if no other process of the run can go on either, and none has a
 * handler for a signal that asks it to stop, as an idle server would.
 *
 * /proc cannot be read at one instant. So the detector scans all processes repeatedly, and requires
 * that no thread has run between the scans and that each agent still says that it is blocked.
 */
#ifndef SYNCSCOPE_HOST_HANG_DETECTOR_H
#define SYNCSCOPE_HOST_HANG_DETECTOR_H

#include "host/blocked.h"
#include "host/inspect/watch.h"

/* All zero is ready. */
struct hang_detector {
    uint64_t fingerprint; /* of the last scan, if it found every process blocked; otherwise 0 */
    int64_t next_scan;
};

/*
 * Call often; it limits its own rate. If the run hangs, it adds a finding for each process whose
 * threads are all blocked. Otherwise such a process gets a note once the stall time has passed.
 *
 * The cause may be a hang that only `watch` can see, which is then the finding instead.
 */
void hang_detector_poll(struct hang_detector *detector, struct blocked *blocked,
                        struct watch *watch, struct findings *findings);

#endif
