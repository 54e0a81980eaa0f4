"""Dumps or describes a SQLite file, or runs a script on it."""

import json
import re
import sqlite3
import sys

# Only a table's statement has its checks and collations, so that is compared too.
CATALOGUE = """
    SELECT type || ' ' || name, coalesce(sql, 'of a constraint') FROM sqlite_master
    UNION ALL
    SELECT 'column ' || m.name || '.' || c.name,
           json_array(c.cid, c.type, c."notnull", c.dflt_value, c.pk, c.hidden)
    FROM sqlite_master m, pragma_table_xinfo(m.name) c WHERE m.type = 'table'
"""


def without_layout(definition: str) -> str:
    """Drops comments and alignment, and keeps the lines."""
    lines = (" ".join(line.split()) for line in re.sub("--.*", "", definition).splitlines())
    return "\n".join(line for line in lines if line)


path, verb, *rest = sys.argv[1:]
database = sqlite3.connect(path)
if verb == "run":
    database.executescript(rest[0])
elif verb == "dump":
    print(*database.iterdump(), sep="\n")
else:
    rows = database.execute(CATALOGUE)
    print(json.dumps([[name, without_layout(definition)] for name, definition in rows]))
database.close()
