#include "waterfall.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MAX_ROWS = 10000, TEXT_SIZE = 48, NAME_COLUMNS = 20, LABEL_COLUMNS = 56, MIN_BAR = 8 };

enum { RUN = -1, EGRESS = -2 };

typedef struct row {
    char run[TEXT_SIZE];
    char tool[TEXT_SIZE];
    char status[TEXT_SIZE]; /* empty until it has ended */
    int64_t call;           /* or else RUN or EGRESS */
    int64_t from_us;
    int64_t to_us;
    uint64_t order;
    uint64_t run_order;
} row;

struct cli_waterfall {
    uint64_t count; /* the ring holds the last MAX_ROWS of them */
    row rows[MAX_ROWS];
};

cli_waterfall *waterfall_new(void)
{
    return calloc(1, sizeof(cli_waterfall));
}

/* ASCII only, so that a byte is a column and nothing steers the terminal. */
static void copy_escaped(char out[TEXT_SIZE], const hc_value *record, const char *key)
{
    size_t size = 0;
    const char *text = hc_value_string(hc_value_get(record, key), &size);
    char *at = out;
    for (size_t i = 0; i < size && at + sizeof "\\xff" <= out + TEXT_SIZE; i++) {
        if (text[i] >= ' ' && text[i] <= '~' && text[i] != '\\')
            *at++ = text[i];
        else
            at += snprintf(at, sizeof "\\xff", "\\x%02x", (unsigned char)text[i]);
    }
    *at = '\0';
}

static int64_t number_or(const hc_value *record, const char *key, int64_t fallback)
{
    int64_t number;
    return hc_value_int(hc_value_get(record, key), &number) && number >= 0 ? number : fallback;
}

static size_t rows_held(const cli_waterfall *waterfall)
{
    return waterfall->count < MAX_ROWS ? (size_t)waterfall->count : MAX_ROWS;
}

/* The latest row of `wanted`'s run, or only the one that it ends. */
static row *find_row(cli_waterfall *waterfall, const row *wanted, bool same_call)
{
    for (size_t age = 1; age <= rows_held(waterfall); age++) {
        row *found = &waterfall->rows[(waterfall->count - age) % MAX_ROWS];
        if ((!same_call || found->call == wanted->call) && strcmp(found->run, wanted->run) == 0)
            return found;
    }
    return NULL;
}

static void add_row(cli_waterfall *waterfall, row next)
{
    bool starts_run = next.call == RUN && !next.status[0];
    const row *sibling = starts_run ? NULL : find_row(waterfall, &next, false);
    next.run_order = sibling ? sibling->run_order : next.order;
    waterfall->rows[waterfall->count++ % MAX_ROWS] = next;
}

static void add_egress(cli_waterfall *waterfall, row next, const hc_value *record)
{
    bool allowed = hc_value_bool(hc_value_get(record, "allowed"));
    next.call = EGRESS;
    copy_escaped(next.tool, record, "host");
    snprintf(next.status, sizeof next.status, "%s :%" PRId64, allowed ? "allowed" : "refused",
             number_or(record, "port", 0));
    add_row(waterfall, next);
}

void waterfall_add(cli_waterfall *waterfall, const hc_value *record)
{
    row next = {.call = number_or(record, "call", RUN), .order = waterfall->count};
    next.from_us = next.to_us = number_or(record, "elapsed_us", 0);
    copy_escaped(next.run, record, "run");
    const char *type = hc_value_string(hc_value_get(record, "type"), NULL);
    if (type && strcmp(type, "egress") == 0) {
        add_egress(waterfall, next, record);
        return;
    }
    copy_escaped(next.tool, record, "tool");
    copy_escaped(next.status, record, "status");
    int64_t exit_code = number_or(record, "exit_code", -1);
    if (exit_code >= 0)
        snprintf(next.status, sizeof next.status, "exited %" PRId64, exit_code);
    row *begun = next.status[0] ? find_row(waterfall, &next, true) : NULL;
    if (begun) {
        memcpy(begun->status, next.status, sizeof next.status);
        begun->to_us = next.to_us;
        return;
    }
    if (next.call == RUN)
        next.from_us = 0;
    add_row(waterfall, next);
}

static int by_run(const void *left, const void *right)
{
    const row *a = left;
    const row *b = right;
    if (a->run_order != b->run_order)
        return a->run_order < b->run_order ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static int terminal_columns(void)
{
    const char *variable = getenv("COLUMNS");
    long asked = variable ? strtol(variable, NULL, 10) : 0;
    struct winsize window;
    if (asked > 0 && asked <= UINT16_MAX)
        return (int)asked;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

static void print_row(const row *shown, int64_t span_us, int columns)
{
    bool ended = shown->status[0];
    char number[TEXT_SIZE] = "";
    char took[TEXT_SIZE] = "";
    char label[LABEL_COLUMNS + 1];
    double ms = (double)(shown->to_us - shown->from_us) / 1000;
    if (shown->call >= 0)
        snprintf(number, sizeof number, "%" PRId64, shown->call);
    if (shown->call == EGRESS)
        snprintf(number, sizeof number, "net");
    else if (ended)
        snprintf(took, sizeof took, ms < 1000 ? "%.1f ms" : "%.1f s", ms < 1000 ? ms : ms / 1000);
    snprintf(label, sizeof label, "%6.6s %-20.*s %-17.17s %9.9s ", number, NAME_COLUMNS,
             shown->call == RUN ? "(run)" : shown->tool, ended ? shown->status : "unfinished",
             took);
    printf("%.*s", columns, label);
    int width = columns - LABEL_COLUMNS;
    double scale = (width - 1) / ((double)span_us + 1);
    int first = (int)((double)shown->from_us * scale);
    int last = (int)((double)(ended ? shown->to_us : span_us) * scale);
    for (int column = 0; width >= MIN_BAR && column <= last; column++)
        putchar(column < first ? ' ' : ".#"[ended]);
    putchar('\n');
}

void waterfall_print(cli_waterfall *waterfall)
{
    row *rows = waterfall->rows;
    size_t count = rows_held(waterfall);
    int columns = terminal_columns();
    qsort(rows, count, sizeof *rows, by_run);
    if (waterfall->count > count)
        printf("%" PRIu64 " earlier rows are not drawn\n", waterfall->count - count);
    for (size_t start = 0, end = 0; start < count; start = end) {
        int64_t span_us = 0;
        for (; end < count && rows[end].run_order == rows[start].run_order; end++) {
            int64_t last =
                rows[end].to_us > rows[end].from_us ? rows[end].to_us : rows[end].from_us;
            span_us = last > span_us ? last : span_us;
        }
        printf("%.*s\n", columns, rows[start].run);
        for (size_t i = start; i < end; i++)
            print_row(&rows[i], span_us, columns);
    }
}
