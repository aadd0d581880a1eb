/* Guesses who holds the locks that record no owner. */
#ifndef SYNCSCOPE_HOST_INSPECT_INFER_H
#define SYNCSCOPE_HOST_INSPECT_INFER_H

#include "host/inspect/target.h"

/* Gives inferred holders to waits that have lasted and have none. It reads each stack once. */
void infer_holders(struct target *target);

#endif
