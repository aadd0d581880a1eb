/* The README's chart, in SVG: libsync's speed as a multiple of the best peer's, cell by cell. */
#include "bench/bench.h"

enum {
    WIDTH = 760,
    LABEL_WIDTH = 120,
    BAR_SPAN = 430,
    TOP = 62,
    ROW = 32,
    BAR = 11,
};

static const char *const colours[] = {[LIBSYNC] = "#1a6fc4", [LIBSYNC_FENCED] = "#a9c8e8"};

static void draw_row(FILE *file, const struct outcome *outcome, int y, double scale)
{
    (void)fprintf(file, "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", LABEL_WIDTH - 10,
                  y + BAR + 4, outcome->cell->name);
    for (enum contestant_id id = LIBSYNC; id < FIRST_PEER; id++)
        (void)fprintf(file, "<rect x='%d' y='%d' width='%.1f' height='%d' fill='%s'/>\n",
                      LABEL_WIDTH, y + (int)id * BAR, ratio_to_best(outcome, id) * scale, BAR,
                      colours[id]);
    (void)fprintf(file,
                  "<text x='%d' y='%d'><tspan font-weight='bold'>%.2f&#215;</tspan> %s</text>\n",
                  LABEL_WIDTH + BAR_SPAN + 20, y + BAR + 4, ratio_to_best(outcome, LIBSYNC),
                  contestants[outcome->best_peer].name);
}

void write_chart(const struct run *run, FILE *file)
{
    double longest = 1;
    int bottom = TOP;

    for (size_t i = 0; i < run->outcome_count; i++) {
        const struct outcome *outcome = &run->outcomes[i];

        for (enum contestant_id id = LIBSYNC; outcome->cell->charted && id < FIRST_PEER; id++) {
            if (ratio_to_best(outcome, id) > longest)
                longest = ratio_to_best(outcome, id);
        }
        bottom += outcome->cell->charted ? ROW : 0;
    }
    const double scale = BAR_SPAN / longest;

    (void)fprintf(file,
                  "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
                  "font-family='sans-serif' font-size='13' fill='#222'>\n"
                  "<rect width='100%%' height='100%%' fill='white'/>\n"
                  "<text x='%d' y='22' font-size='15' font-weight='bold'>Lock throughput against "
                  "the best peer of each cell, on %d cores</text>\n",
                  WIDTH, bottom + 26, LABEL_WIDTH, core_count());
    for (enum contestant_id id = LIBSYNC; id < FIRST_PEER; id++) {
        const int x = LABEL_WIDTH + (int)id * 90;

        (void)fprintf(file,
                      "<rect x='%d' y='35' width='%d' height='%d' fill='%s'/>"
                      "<text x='%d' y='45'>%s</text>\n",
                      x, BAR, BAR, colours[id], x + BAR + 5, contestants[id].name);
    }
    for (size_t i = 0, row = 0; i < run->outcome_count; i++) {
        if (run->outcomes[i].cell->charted)
            draw_row(file, &run->outcomes[i], TOP + ROW * (int)row++, scale);
    }
    (void)fprintf(file,
                  "<path d='M%.1f %dV%d' stroke='#222' stroke-dasharray='4 3'/>\n"
                  "<text x='%.1f' y='%d' text-anchor='middle'>best peer</text>\n</svg>\n",
                  LABEL_WIDTH + scale, TOP - 6, bottom, LABEL_WIDTH + scale, bottom + 16);
}
