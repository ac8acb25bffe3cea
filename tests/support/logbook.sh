# shellcheck shell=bash
# Made-up stalls and events, in the state directory `state`.

# keep TABLE: stores lines of JSON as the agent does. `ago` is in hours, before NOW if that is set.
keep() {
	mkdir -p state/disks state/stalls
	jq -c 'def time: (env.NOW // now | tonumber) - 3600 * .ago; .id //= "wwid:\(.name)" |
		if .event then .time = (time | todate) else .start = (time | todate) | .start_s = time end' |
		python3 -c 'import sqlite3, sys
with sqlite3.connect("state/stalls/stalls.db") as db:
    db.execute("PRAGMA user_version = 1")
    for table in "stalls", "events":
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} (id INTEGER PRIMARY KEY, json TEXT NOT NULL)")
    db.executemany(f"INSERT INTO {sys.argv[1]} (json) VALUES (?)", [(line,) for line in sys.stdin])' "$1"
}
