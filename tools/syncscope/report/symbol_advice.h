/* Says how to get the debug symbols that the stacks of some findings lack. */
#ifndef SYNCSCOPE_REPORT_SYMBOL_ADVICE_H
#define SYNCSCOPE_REPORT_SYMBOL_ADVICE_H

#include <stdio.h>

#include "model/finding.h"

/* All zero is empty. */
struct symbol_advice {
    struct table modules;
};

/* The finding must last until the advice is printed. */
void symbol_advice_add(struct symbol_advice *advice, const struct finding *finding);

/* Prints one line, or nothing if the program's own modules all have source lines. It empties it. */
void symbol_advice_print(struct symbol_advice *advice, FILE *out);

#endif
