/* The parts of the page's data that have files of their own. page/data.js describes them. */
#ifndef SYNCSCOPE_REPORT_HTML_PARTS_H
#define SYNCSCOPE_REPORT_HTML_PARTS_H

#include "report/json.h"

/* JSON's null in a diff, or if the profile has no timeline. */
json_t *json_of_page_timeline(const struct report *report);

/* The first holders of the text report. A diff has none. */
json_t *json_of_page_holders(const struct report *report);

#endif
