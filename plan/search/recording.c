#include "plan/search/recording.h"

#include "common/base/log.h"
#include "common/base/printable.h"
#include "common/base/saved_json.h"
#include "common/base/saved_text.h"
#include "plan/search/csv.h"
#include "plan/search/spelling.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define TIME_COLUMN "time_ms"
enum { MOST_TITLE_LINES = 20, FEWEST_ROWS_TO_DOUBT = 8 };

typedef struct {
    Arena *arena;
    const char *path;
    Recording *recording;
    json_t *levels; /* for each axis, {label: level} */
    bool is_table;
} Reader;

typedef struct {
    Csv csv;
    Strings header;
    size_t time_column;
    char mark; /* the decimal one, or 0 if no cell tells */
} Table;

/* NaN unless the whole text is a finite number. */
static double parse_number(const char *text)
{
    char *end;
    double number = strtod(text, &end);

    return *text && !*end && isfinite(number) ? number : NAN;
}

/* Names and values are printed in tables. */
static bool check_printable(const char *text, Error *err)
{
    unsigned control = printable_find_control(text, "\t\r\n");

    return !control || error_input(err, "this has U+%04X, which is not printable; remove it", control);
}

static bool add_axis(Reader *reader, const char *name, Error *err)
{
    Domain *domain = &reader->recording->domain;

    if (!check_printable(name, err))
        return false;
    VEC_FOR_EACH (axis, domain->axes)
        if (text_equal(axis->name, name))
            return error_input(err, "there are two columns '%s'; rename one", name);
    if (domain->axes.count == MAX_SEARCH_AXES)
        return error_input(err, "there are more than %d parameters, which is the limit", MAX_SEARCH_AXES);
    VEC_PUSH(reader->arena, domain->axes, (DomainAxis){.name = arena_strdup(reader->arena, name)});
    json_array_append_new(reader->levels, json_object());
    domain->rows.width++;
    return true;
}

static bool find_level(Reader *reader, size_t index, const char *label, Level *level, Error *err)
{
    DomainAxis *axis = &reader->recording->domain.axes.items[index];
    json_t *levels = json_array_get(reader->levels, index);
    double number = parse_number(label);
    char plain[32];

    /* 32 and 32.0 are one value. */
    snprintf(plain, sizeof plain, "%.17g", number);
    const char *key = fabs(number) < 0x1p53 ? plain : label;
    if (!json_object_get(levels, key)) {
        if (!check_printable(label, err))
            return false;
        if (axis->labels.count == MAX_LEVELS)
            return error_input(err, "'%s' has over %d values, which is the limit; is it a measurement? Remove it",
                               axis->name, MAX_LEVELS);
        json_object_set_new_nocheck(levels, key, json_integer((json_int_t)axis->labels.count));
        VEC_PUSH(reader->arena, axis->labels, arena_strdup(reader->arena, label));
    }
    *level = (Level)json_get_int(levels, key);
    return true;
}

static bool add_row(Reader *reader, const Level *point, double time_ms, Error *err)
{
    if (time_ms <= 0)
        return error_input(err, "a time must be above 0; leave it empty for a failure");
    if (!points_add(&reader->recording->domain.rows, point))
        return error_input(err, "an earlier row has the same parameters; keep one");
    VEC_PUSH(reader->arena, reader->recording->times_ms, time_ms);
    return true;
}

static bool means_failure(const char *cell)
{
    for (const char *const *word = (const char *const[]){"", "nan", "na", "n/a", "#n/a", "null", "inf", NULL}; *word;
         word++)
        if (strcasecmp(cell, *word) == 0)
            return true;
    return false;
}

/* A number becomes plain, and other text stays. */
static bool read_cell(const Table *table, const char **cell, Error *err)
{
    Arena *arena = table->csv.arena;
    const char *plain = spelling_plain(arena, *cell, (char)(table->mark ? table->mark : '.'));
    /* Semicolons go with decimal commas, and there a point parts thousands. */
    bool is_doubtful = plain && !table->mark && strpbrk(*cell, table->csv.separator == ';' ? ".," : ",");

    if (is_doubtful)
        return error_input(err,
                           "'%.40s' could be %s or %s, and no other cell tells; save the table with no thousands "
                           "separators, and another number of decimals",
                           *cell, plain, spelling_plain(arena, *cell, ','));
    *cell = plain ? plain : *cell;
    return true;
}

static const char *time_cell(const Table *table, Strings cells)
{
    const char *cell = table->time_column < cells.count ? cells.items[table->time_column] : "";
    const char *unit = text_ends_with(cell, " ms") ? " ms" : text_ends_with(cell, "ms") && cell[0] != 'm' ? "ms" : "";

    return arena_copy(table->csv.arena, cell, strlen(cell) - strlen(unit));
}

static bool read_csv_row(Reader *reader, const Table *table, Strings cells, Error *err)
{
    Level point[MAX_SEARCH_AXES];
    size_t axis = 0;
    const char *time = time_cell(table, cells);

    for (size_t i = 0; i < MAX(table->header.count, cells.count); i++) {
        const char *name = i < table->header.count ? table->header.items[i] : "";
        const char *cell = i < cells.count ? cells.items[i] : "";
        /* pandas and R number the rows in a first column with no name. */
        if (!*name && *cell && (i || cell[strspn(cell, "0123456789")]))
            return error_input(err, "column %zu holds '%.40s' but has no name in the header", i + 1, cell);
        if (!*name || i == table->time_column)
            continue;
        if (!*cell)
            return error_input(err, "'%s' is empty; only the time may be. Remove any row or column of notes", name);
        if (!read_cell(table, &cell, err) || !find_level(reader, axis, cell, &point[axis], err))
            return false;
        axis++;
    }
    if (!read_cell(table, &time, err))
        return false;
    if (isnan(parse_number(time)) && !means_failure(time))
        return error_input(err, "the time '%.40s' is no number; give milliseconds, or nothing for a failure", time);
    return add_row(reader, point, parse_number(time), err);
}

/* The times tell best: a parameter such as "16,8" may be no number at all. */
static char find_mark(Table table)
{
    Strings cells = {0};
    char of_times = 0, of_others = 0;

    table.csv.arena = arena_new();
    while (!of_times && csv_read_row(&table.csv, &cells)) {
        of_times = spelling_mark(table.csv.arena, time_cell(&table, cells));
        for (size_t i = 0; !of_others && i < cells.count; i++)
            of_others = spelling_mark(table.csv.arena, cells.items[i]);
    }
    arena_free(table.csv.arena);
    return (char)(of_times ? of_times : of_others);
}

static bool is_time_column(const char *name)
{
    const char *wanted = "timems";

    for (; *name; name++)
        if (isalnum((unsigned char)*name) && tolower((unsigned char)*name) != *wanted++)
            return false;
    return !*wanted;
}

/* The header is the first line that some separator splits into the time's column and others. */
static bool find_header(Csv *csv, Strings *header, size_t *time_column)
{
    for (int line = 0; line < MOST_TITLE_LINES && *csv->at; line++) {
        Csv trial = *csv;
        for (const char *separator = ",;\t|"; *separator; separator++) {
            trial = *csv;
            trial.separator = *separator;
            csv_read_row(&trial, header);
            for (*time_column = 0; header->count > 1 && *time_column < header->count; ++*time_column) {
                if (is_time_column(header->items[*time_column])) {
                    *csv = trial;
                    return true;
                }
            }
        }
        *csv = trial;
    }
    return false;
}

static bool read_csv(Reader *reader, const char *text, Error *err)
{
    Table table = {.csv = {.arena = reader->arena, .at = text}};
    Strings cells = {0};
    bool ok = true;

    if (!find_header(&table.csv, &table.header, &table.time_column))
        return error_at(err, reader->path, 1, "there is no header with a column for each parameter and one named %s",
                        TIME_COLUMN);
    table.mark = find_mark(table);
    for (size_t i = 0; ok && i < table.header.count; i++)
        ok = i == table.time_column || !*table.header.items[i] || add_axis(reader, table.header.items[i], err);
    while (ok && csv_read_row(&table.csv, &cells))
        ok = text_equal(cells.items[0], "```") || read_csv_row(reader, &table, cells, err);
    return ok || error_at(err, reader->path, table.csv.line, "%s", err->text);
}

/* Kernel Tuner appends as it goes, so the file of an interrupted search ends in a comma and lacks two braces. */
static json_t *parse_cache(const Reader *reader, const char *text, Error *err)
{
    json_t *cache = saved_json_parse(reader->path, text, err);
    size_t length = strlen(text);
    Text mended = {0};
    Error unused;

    while (length && strchr(", \t\r\n", text[length - 1]))
        length--;
    if (!cache) {
        text_add_bytes(&mended, text, length);
        text_add(&mended, "}}");
        cache = saved_json_parse(reader->path, mended.data, &unused);
    }
    text_free(&mended);
    return cache;
}

/* A failure's time is a word, or in older files 1e20. */
static double cached_time(const json_t *entry)
{
    const char *text = json_get_text(entry, "time");
    double time = text ? parse_number(text) : json_get_figure(entry, "time");

    return json_object_get(entry, "__error__") || time >= 1e20 ? NAN : time;
}

static bool read_cache_entry(Reader *reader, const json_t *entry, Error *err)
{
    const Domain *domain = &reader->recording->domain;
    Level point[MAX_SEARCH_AXES];
    bool ok = true;

    for (size_t i = 0; ok && i < domain->axes.count; i++) {
        const json_t *value = json_object_get(entry, domain->axes.items[i].name);
        Text label = {0};
        json_write_plain(&label, value);
        ok = value ? find_level(reader, i, text_string(&label), &point[i], err)
                   : error_input(err, "it lacks '%s'", domain->axes.items[i].name);
        text_free(&label);
    }
    return ok && add_row(reader, point, cached_time(entry), err);
}

static bool read_cache(Reader *reader, const char *text, Error *err)
{
    json_t *cache = parse_cache(reader, text, err), *entry;
    const json_t *names = json_object_get(cache, "tune_params_keys");
    const char *key;
    bool ok = cache && ((json_array_size(names) && json_is_object(json_object_get(cache, "cache"))) ||
                        error_at(err, reader->path, 1, "a Kernel Tuner cache file has 'tune_params_keys' and 'cache'"));

    JSON_FOR_EACH (name, names)
        ok = ok && (add_axis(reader, json_is_string(name) ? json_string_value(name) : "", err) ||
                    error_input(err, "%s: %s", reader->path, err->text));
    json_object_foreach (json_object_get(cache, "cache"), key, entry)
        ok = ok && (read_cache_entry(reader, entry, err) ||
                    error_input(err, "%s, in the entry '%s': %s", reader->path, key, err->text));
    json_decref(cache);
    return ok;
}

/* In lower case and with no full stop, and with ASCII for the wide forms of East Asian keyboards. */
static const char *folded(Arena *arena, const char *label)
{
    char *copy = arena_strdup(arena, label), *to = copy;

    for (const unsigned char *at = (const unsigned char *)label; *at; at++) {
        bool is_wide = at[0] == 0xef && (at[1] == 0xbc || at[1] == 0xbd) && at[2];
        int c = is_wide ? ' ' + ((at[1] & 1) << 6 | (at[2] & 0x3f)) : *at;
        at += is_wide ? 2 : 0;
        if (c != '.' || at[1])
            *to++ = (char)tolower(c);
    }
    *to = '\0';
    return copy;
}

static void warn_of_twins(const Reader *reader, const DomainAxis *axis)
{
    json_t *seen = json_object();

    VEC_FOR_EACH (label, axis->labels) {
        const char *key = folded(reader->arena, *label), *twin = json_get_text(seen, key);
        if (twin) {
            log_warning("%s: '%s' has both '%.40s' and '%.40s', which are taken as two values", reader->path,
                        axis->name, twin, *label);
            break;
        }
        json_object_set_new_nocheck(seen, key, json_text(*label));
    }
    json_decref(seen);
}

/* What looks like a slip is said, since it cannot be told from a strange parameter. */
static void order_axis(const Reader *reader, DomainAxis *axis)
{
    size_t count = axis->labels.count, words = 0;
    double *numbers = ARENA_ARRAY(reader->arena, double, count);
    const char *word = NULL;

    for (size_t i = 0; i < count; i++) {
        if (isnan(numbers[i] = parse_number(axis->labels.items[i]))) {
            word = axis->labels.items[i];
            words++;
        }
    }
    axis->numbers = words ? NULL : numbers;
    if (words)
        warn_of_twins(reader, axis);
    if (words && count == 1 && reader->is_table && reader->recording->times_ms.count > 1)
        log_warning("%s: '%s' is taken as a parameter, but is '%.40s' in every row; remove it if it is a note",
                    reader->path, axis->name, word);
    if (words && words < count)
        log_warning("%s: '%s' has the value '%.40s' among its numbers, so all are taken as names, in no order",
                    reader->path, axis->name, word);
    if (count == reader->recording->times_ms.count && count >= FEWEST_ROWS_TO_DOUBT &&
        reader->recording->domain.axes.count > 1)
        log_warning("%s: '%s' is taken as a parameter, but differs in every row; remove it if it is a measurement",
                    reader->path, axis->name);
}

static bool read_text(Reader *reader, const Text *contents, Error *err)
{
    const char *text = text_string(contents);

    if (strlen(text) < contents->length)
        return error_at(err, reader->path, 1,
                        "this is not text; save it as CSV in UTF-8. Of packed files, only gzip's are read");
    reader->is_table = !saved_json_is_likely(reader->path, text);
    return (reader->is_table ? read_csv : read_cache)(reader, text, err) &&
           (reader->recording->times_ms.count || error_at(err, reader->path, 1, "there is no row to search"));
}

bool recording_load(Arena *arena, const char *path, Recording *recording, Error *err)
{
    Reader reader = {arena, path, recording, json_array(), false};
    Text contents = {0};

    *recording = (Recording){.domain.is_listed = true};
    bool ok = saved_text_read(path, MAX_RECORDING_BYTES, &contents, err) && read_text(&reader, &contents, err);
    VEC_FOR_EACH (axis, recording->domain.axes)
        if (ok)
            order_axis(&reader, axis);
    text_free(&contents);
    json_decref(reader.levels);
    return ok;
}

json_t *recording_params(const Recording *recording, const Level *point)
{
    json_t *params = json_object();

    for (size_t i = 0; i < recording->domain.axes.count; i++) {
        const DomainAxis *axis = &recording->domain.axes.items[i];
        double number = axis->numbers ? axis->numbers[point[i]] : NAN;
        json_t *name = json_text(axis->name);
        json_object_set_new(params, json_string_value(name),
                            isnan(number)                                    ? json_text(axis->labels.items[point[i]])
                            : number == floor(number) && fabs(number) < 1e18 ? json_integer((json_int_t)number)
                                                                             : json_real(number));
        json_decref(name);
    }
    return params;
}
