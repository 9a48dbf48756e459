"""The dashboard's CSV keeps users' text as text, as `kfarm export` does."""

import csv
import io
import json

from browser import chromium
from farm import serve

MESSAGES = {
    'a,b;"c"\nd\te': 'a,b;"c"\nd\te',
    "é\x1b[31m \x9b \u202e \u2028 🙂": "é\\u001b[31m \\u009b \\u202e \\u2028 🙂",
    **{formula: f"'{formula}" for formula in ("=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1")},
}


def test_nothing_in_a_cell_is_obeyed(kfarm, tmp_path_factory):
    results = [
        {"suite": "s", "case": f"k{number}", "arch": "sm_90", "status": "compile-error", "message": message}
        for number, message in enumerate(MESSAGES)
    ]
    kfarm("import", kfarm.write("run.json", json.dumps({"results": results})), status=None)
    exported = csv.DictReader(io.StringIO(kfarm("export", "--format", "csv").stdout))
    assert [row["message"] for row in exported] == list(MESSAGES.values())
    with chromium(tmp_path_factory.mktemp("downloads")) as browser:
        browser.site = serve(kfarm)
        for position, escaped in enumerate(MESSAGES.values()):
            browser.open(f"result/1/{position}")
            assert [row["message"] for row in browser.csv()] == [escaped]
