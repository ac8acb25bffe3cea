# shellcheck shell=bash
# A PostgreSQL server of one's own, with pgbench's tables. It needs root, and only `start` from its
# caller, so that a benchmark can use it as a test does. No server of the system is involved.

# Debian keeps the server's programs off the path. Fails if there are none.
find_postgres() {
	local newest
	newest=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sort --version-sort | tail -n 1)
	[[ -x $newest ]] && PATH=${newest%/*}:$PATH
}

AS_POSTGRES=(setpriv --reuid postgres --regid postgres --init-groups env --chdir /)

# start_postgres FOLDER [OPTION...]: makes a cluster in a new folder, which the user postgres must be
# able to reach, and points the clients at its socket. It has no TCP port unless the options have
# `-h 127.0.0.1`, and then PGPORT names it. Its log goes to standard error.
start_postgres() {
	PGHOST=$(realpath "$1")
	export PGHOST PGUSER=postgres PGDATABASE=postgres
	install -d -o postgres -m 700 "$PGHOST"
	"${AS_POSTGRES[@]}" initdb --pgdata "$PGHOST" --auth trust --no-locale --no-sync >/dev/null
	start "${AS_POSTGRES[@]}" postgres -D "$PGHOST" -k "$PGHOST" -h '' -c shared_buffers=2MB "${@:2}"
	until pg_isready --quiet; do
		kill -0 "$STARTED" || return
		sleep 0.1
	done
}

# fill_postgres SCALE: about 15 MB for each unit. All of it is on the disk when this returns.
fill_postgres() {
	pgbench --initialize --init-steps dtGvp --quiet --scale "$1"
	psql --quiet --no-psqlrc --command checkpoint
	sync --file-system "$PGHOST"
}

# Keeps the accounts out of the page cache, so that reads reach the disk as they do when a database
# is larger than memory.
keep_postgres_uncached() {
	local files
	mapfile -t files < <(psql --no-psqlrc --no-align --tuples-only --command "select
		'$PGHOST/' || pg_relation_filepath(oid) from pg_class where relname like 'pgbench_accounts%'")
	start python3 -c 'import os, sys, time
files = [os.open(path, os.O_RDONLY) for path in sys.argv[1:]]
while True:
    for file in files:
        os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
    time.sleep(1)' "${files[@]}"
}
