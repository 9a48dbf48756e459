#include "results/store/winners.h"

enum { LEADERS = 6 };

json_t *winners_of_searches(Db *db)
{
    json_t *winners = json_array();
    json_t *searches =
        db_rows(db,
                "SELECT max(run.id) AS run FROM run JOIN result ON result.id = (SELECT id FROM result "
                "WHERE run = run.id AND time_us IS NOT NULL LIMIT 1) WHERE kind = 'tune' AND state = 'finished' "
                "AND coalesce(json_extract(search, '$.objective[0]'), 'time_us') LIKE 'time%' "
                "GROUP BY suite, \"case\", arch, device",
                "");

    JSON_FOR_EACH (search, searches)
        json_array_append_new(
            winners,
            db_rows(
                db,
                "SELECT run, suite, \"case\", rival, params, flags, passes, backend, arch, toolchain, device FROM "
                "result "
                "LEFT JOIN (SELECT variant, avg(time_us) AS final_us FROM result WHERE run = (SELECT max(id) FROM run "
                "WHERE kind = 'finals' AND label = 'finals of ' || ?1) GROUP BY variant) USING (variant) "
                "WHERE run = ?1 AND time_us IS NOT NULL AND (status = 'pass' OR (status = 'unchecked' AND variant = "
                "baseline)) "
                "ORDER BY final_us IS NULL, final_us, time_us, variant <> baseline, position LIMIT ?2",
                "ii", json_get_int(search, "run"), (int64_t)LEADERS));
    json_decref(searches);
    return winners;
}
