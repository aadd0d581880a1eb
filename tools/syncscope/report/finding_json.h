/* A finding as the JSON object that docs/check.md and docs/explore.md describe. */
#ifndef SYNCSCOPE_REPORT_FINDING_JSON_H
#define SYNCSCOPE_REPORT_FINDING_JSON_H

#include <jansson.h>

#include "model/finding.h"

/* Returns a new reference. */
json_t *json_of_finding(const struct finding *finding);

#endif
