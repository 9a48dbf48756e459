#include "agent/run/order.h"

static const Field fields[] = {
    FIELD(Order, variant, RECORD, .record = &variant_record),
    FIELD(Order, build, RECORD, .record = &build_record),
    FIELD(Order, arch, TEXT),
    FIELD(Order, data_folder, TEXT),
    FIELD(Order, options, RECORD, .record = &job_options_record),
    FIELD(Order, threads, UNSIGNED),
    FIELD(Order, is_yardstick, BOOL),
    FIELD(Order, yardstick, OPTIONAL),
    FIELD(Order, yardstick_problem, OPTIONAL),
    FIELD(Order, timed, BOOL),
    FIELD(Order, only_counts, BOOL),
    FIELD(Order, is_profiled, BOOL),
    FIELD(Order, rival_us, DOUBLE),
    FIELD(Order, twins, LIST, .record = &build_record),
    FIELD(Order, twin_code_at, U64),
    FIELD(Order, twin_problem, OPTIONAL),
};
const Record order_record = RECORD_OF(Order, fields);
