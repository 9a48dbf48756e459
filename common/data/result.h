/* A result's fields, listed once. The `Result` struct, the database's columns, the checks of an import, a search's
 * objectives and the dashboard's labels all derive from the list. The names are part of the JSON and SQL interface. */
#ifndef COMMON_DATA_RESULT_H
#define COMMON_DATA_RESULT_H

#include "common/base/json.h"
#include "common/data/status.h"

/* id, name, type, role, unit, which way is worse, label; in the order of the database's columns, so a new row goes
 * last. C and SQL both reserve "case", which is that field's key in JSON. */
/* clang-format off */
#define RESULT_FIELDS(X) \
    X(SUITE,               suite,               TEXT,    IDENTITY, "",      NEITHER, "Suite") \
    X(CASE,                case_name,           TEXT,    IDENTITY, "",      NEITHER, "Case") \
    X(RIVAL,               rival,               TEXT,    IDENTITY, "",      NEITHER, "Rival") \
    X(ENTRY,               entry,               TEXT,    IDENTITY, "",      NEITHER, "Entry") \
    X(PARAMS,              params,              OBJECT,  IDENTITY, "",      NEITHER, "Params") \
    X(FLAGS,               flags,               TEXT,    IDENTITY, "",      NEITHER, "Flags") \
    X(PASSES,              passes,              OBJECT,  IDENTITY, "",      NEITHER, "Passes") \
    X(BACKEND,             backend,             TEXT,    IDENTITY, "",      NEITHER, "Backend") \
    X(ARCH,                arch,                TEXT,    IDENTITY, "",      NEITHER, "Architecture") \
    X(SIZES,               sizes,               OBJECT,  IDENTITY, "",      NEITHER, "Sizes") \
    X(VARIANT,             variant,             TEXT,    IDENTITY, "",      NEITHER, "Variant") \
    X(BASELINE,            baseline,            TEXT,    IDENTITY, "",      NEITHER, "Baseline") \
    X(STATUS,              status,              STATUS,  OUTCOME,  "",      NEITHER, "Status") \
    X(CHECKED_AGAINST,     checked_against,     TEXT,    OUTCOME,  "",      NEITHER, "Checked against") \
    X(REGISTERS,           registers,           COUNT,   RESOURCE, "",      MORE,    "Registers") \
    X(SPILL_STORES,        spill_stores,        COUNT,   RESOURCE, "B",     MORE,    "Spill stores") \
    X(SPILL_LOADS,         spill_loads,         COUNT,   RESOURCE, "B",     MORE,    "Spill loads") \
    X(STACK_BYTES,         stack_bytes,         COUNT,   RESOURCE, "B",     MORE,    "Stack") \
    X(SHARED_BYTES,        shared_bytes,        COUNT,   RESOURCE, "B",     MORE,    "Shared memory") \
    X(RESOURCES_FROM,      resources_from,      TEXT,    OUTCOME,  "",      NEITHER, "Resources from") \
    X(OCCUPANCY,           occupancy,           AMOUNT,  RESOURCE, "share", LESS,    "Occupancy") \
    X(CODE_BYTES,          code_bytes,          COUNT,   RESOURCE, "B",     MORE,    "Code") \
    X(COMPILE_MS,          compile_ms,          AMOUNT,  OUTCOME,  "ms",    MORE,    "Compile time") \
    X(TIME_US,             time_us,             AMOUNT,  OUTCOME,  "us",    MORE,    "Time") \
    X(TIME_FROM,           time_from,           TEXT,    OUTCOME,  "",      NEITHER, "Time from") \
    X(BASELINE_TIME_US,    baseline_time_us,    AMOUNT,  OUTCOME,  "us",    NEITHER, "Baseline's time") \
    X(SAMPLES_US,          samples_us,          AMOUNTS, OUTCOME,  "us",    NEITHER, "Samples") \
    X(TIMING,              timing,              TEXT,    IDENTITY, "",      NEITHER, "Timing") \
    X(DISTURBED,           disturbed,           FLAG,    OUTCOME,  "",      NEITHER, "Disturbed") \
    X(THREAD_INSTRUCTIONS, thread_instructions, COUNT,   OUTCOME,  "",      NEITHER, "Thread instructions") \
    X(SIM_SECONDS,         sim_seconds,         AMOUNT,  OUTCOME,  "s",     NEITHER, "Simulation time") \
    X(COUNTERS,            counters,            OBJECT,  OUTCOME,  "",      NEITHER, "Counters") \
    X(FAULT,               fault,               OBJECT,  OUTCOME,  "",      NEITHER, "Fault") \
    X(MESSAGE,             message,             TEXT,    OUTCOME,  "",      NEITHER, "Message") \
    X(WARNING,             warning,             TEXT,    OUTCOME,  "",      NEITHER, "Warning") \
    X(REMARKS,             remarks,             LIST,    OUTCOME,  "",      NEITHER, "Remarks") \
    X(GRID,                grid,                LIST,    IDENTITY, "",      NEITHER, "Grid") \
    X(BLOCK,               block,               LIST,    IDENTITY, "",      NEITHER, "Block") \
    X(TOOLCHAIN,           toolchain,           TEXT,    STAMP,    "",      NEITHER, "Toolchain") \
    X(TOOLCHAIN_VERSION,   toolchain_version,   TEXT,    STAMP,    "",      NEITHER, "Toolchain version") \
    X(TOOLCHAIN_HASH,      toolchain_hash,      TEXT,    STAMP,    "",      NEITHER, "Toolchain hash") \
    X(FRONT_END,           front_end,           TEXT,    OUTCOME,  "",      NEITHER, "Front end") \
    X(DEVICE,              device,              TEXT,    OUTCOME,  "",      NEITHER, "Device") \
    X(DEVICE_UUID,         device_uuid,         TEXT,    OUTCOME,  "",      NEITHER, "Device UUID") \
    X(DRIVER,              driver,              TEXT,    OUTCOME,  "",      NEITHER, "Driver") \
    X(AGENT,               agent,               TEXT,    OUTCOME,  "",      NEITHER, "Agent") \
    X(HOST,                host,                TEXT,    OUTCOME,  "",      NEITHER, "Host") \
    X(KFARM_VERSION,       kfarm_version,       TEXT,    STAMP,    "",      NEITHER, "kfarm version") \
    X(FINISHED_AT,         finished_at,         TEXT,    STAMP,    "",      NEITHER, "Finished") \
    X(SOURCE,              source,              TEXT,    IDENTITY, "",      NEITHER, "Source") \
    X(SOURCE_HASH,         source_hash,         TEXT,    IDENTITY, "",      NEITHER, "Source hash") \
    X(HEADERS_HASH,        headers_hash,        TEXT,    IDENTITY, "",      NEITHER, "Headers hash") \
    X(SYMBOL,              symbol,              TEXT,    OUTCOME,  "",      NEITHER, "Symbol") \
    X(PTX_HASH,            ptx_hash,            TEXT,    OUTCOME,  "",      NEITHER, "PTX hash") \
    X(CUBIN_HASH,          cubin_hash,          TEXT,    OUTCOME,  "",      NEITHER, "Cubin hash") \
    X(CODE_HASH,           code_hash,           TEXT,    OUTCOME,  "",      NEITHER, "Code hash") \
    X(DIGEST,              digest,              TEXT,    OUTCOME,  "",      NEITHER, "Digest") \
    X(SERIES,              series,              TEXT,    OUTCOME,  "",      NEITHER, "Series") \
    X(EXPECTED,            expected,            FLAG,    OUTCOME,  "",      NEITHER, "Expected") \
    X(SM_CLOCK_MHZ,        sm_clock_mhz,        COUNT,   OUTCOME,  "MHz",   NEITHER, "Multiprocessor clock") \
    X(MEMORY_CLOCK_MHZ,    memory_clock_mhz,    COUNT,   OUTCOME,  "MHz",   NEITHER, "Memory clock") \
    X(POWER_LIMIT_W,       power_limit_w,       AMOUNT,  OUTCOME,  "W",     NEITHER, "Power limit") \
    X(THROTTLED,           throttled,           FLAG,    OUTCOME,  "",      NEITHER, "Throttled") \
    X(PTXAS_NOTES,         ptxas_notes,         LIST,    OUTCOME,  "",      NEITHER, "Performance notes") \
    X(CLUSTER,             cluster,             LIST,    OUTCOME,  "",      NEITHER, "Cluster") \
    X(DYNAMIC_SHARED_BYTES, dynamic_shared_bytes, COUNT, OUTCOME,  "B",     NEITHER, "Dynamic shared memory") \
    X(RATES,               rates,               OBJECT,  OUTCOME,  "",      NEITHER, "Rates")
/* clang-format on */

/* An object or a list. The database's text is parsed only if somebody asks, so read it through the functions below. */
typedef struct {
    const json_t *value;
    const char *text;
} ResultJson;

/* Each type's member of `Result`, and what it holds when the field is unknown. */
typedef enum {
#define RESULT_MEMBER_TEXT const char * /* NULL */
    RESULT_TYPE_TEXT,
#define RESULT_MEMBER_STATUS Status /* STATUS_NOT_RUN */
    RESULT_TYPE_STATUS,
#define RESULT_MEMBER_FLAG bool /* false */
    RESULT_TYPE_FLAG,
#define RESULT_MEMBER_COUNT double /* NaN; else a whole number */
    RESULT_TYPE_COUNT,
#define RESULT_MEMBER_AMOUNT double /* NaN */
    RESULT_TYPE_AMOUNT,
#define RESULT_MEMBER_OBJECT ResultJson
    RESULT_TYPE_OBJECT,
#define RESULT_MEMBER_LIST ResultJson
    RESULT_TYPE_LIST,
#define RESULT_MEMBER_AMOUNTS ResultJson /* a list of amounts */
    RESULT_TYPE_AMOUNTS,
} ResultType;

typedef enum {
    ROLE_IDENTITY, /* what was asked for: it comes from the submitter, and an agent can correct only the launch */
    ROLE_RESOURCE, /* a figure of the compiled code, which `resources_from` vouches for; a search can aim at it */
    ROLE_OUTCOME,  /* anything else that building and running it showed */
    ROLE_STAMP,    /* set when the result first arrives, and kept if a second look replaces the rest */
} ResultRole;

/* The sign of a change for the worse. */
typedef enum { WORSE_LESS = -1, WORSE_NEITHER, WORSE_MORE } Worse;

#define X(id, ...) RESULT_##id,
typedef enum { RESULT_FIELDS(X) RESULT_FIELD_COUNT } ResultField;
#undef X

typedef struct {
    const char *key;  /* in JSON, and in the table */
    const char *name; /* in the views */
    const char *unit, *label;
    size_t offset;
    ResultType type;
    ResultRole role;
    Worse worse;
} ResultFieldInfo;

extern const ResultFieldInfo result_fields[RESULT_FIELD_COUNT];

/* It borrows from the JSON or the arena that it was read from. Start from result_unknown(), never from zeros. */
typedef struct {               /* NOLINT(clang-analyzer-optin.performance.Padding): the order is the list's */
    int64_t id, run, position; /* its place in the database: 0, 0 and -1 if it has none */
    const json_t *json;        /* what it was read from, or NULL */
#define X(id, name, type, ...) RESULT_MEMBER_##type name;
    RESULT_FIELDS(X)
#undef X
} Result;

typedef VEC(Result) Results;
typedef VEC(double) ResultAmounts;

Result result_unknown(void);

/* A field that is missing, null or of another type is unknown. */
Result result_from_json(const json_t *json);
Results results_from_json(Arena *arena, const json_t *list);

/* False if no field has this key. */
bool result_field_find(const char *key, ResultField *field);

static inline bool result_field_is_figure(ResultField field)
{
    return result_fields[field].type == RESULT_TYPE_COUNT || result_fields[field].type == RESULT_TYPE_AMOUNT;
}

static inline bool result_field_is_json(ResultField field)
{
    return result_fields[field].type >= RESULT_TYPE_OBJECT;
}

/* For readers of other forms. Each leaves a field of another type as it is; the text of a ResultJson is its JSON. */
void result_set_number(Result *result, ResultField field, double number);
void result_set_text(Result *result, ResultField field, const char *text);

/* NaN if it is unknown, or if `result` is NULL. */
double result_figure(const Result *result, ResultField field);

/* The field as JSON, which the caller frees. It is null if it is unknown, or if `result` is NULL. */
json_t *result_get(const Result *result, ResultField field);

/* Two unknowns are equal. */
bool result_field_equal(const Result *a, const Result *b, ResultField field);

bool result_has_samples(const Result *result);

/* On the heap, for VEC_FREE. */
ResultAmounts result_samples(const Result *result);

/* How the remark begins that says why the simulator gave no time. */
#define NO_ESTIMATE_REMARK "no time estimate: "

/* That remark of a result as JSON, or NULL. */
const char *result_no_estimate_remark(const json_t *result);

#endif
