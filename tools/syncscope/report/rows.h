/* TRANSITIONAL: include this directly. */
#include "model/alloc.h"
