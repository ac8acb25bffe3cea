/* Joins the histories that one drive was given when its paths were taken for different drives. */
#include "agent/smart/drive_identity.h"
#include "agent/smart/history_sql.h"

/* A counter may move between the two polls of a pair, so a few pairs may differ. */
#define AGREEING_SHARE 0.9

/*
 * Goes through both in the order of time. The hours must run on from each to the other, and
 * readings from the same poll must agree. A weak serial number needs at least one such pair.
 */
static int histories_agree(struct history_db *history, int64_t drive, int64_t other,
			   const struct reading *latest, struct error *err)
{
	sqlite3_stmt *rows = sql_query(&history->sql,
				       "SELECT time_s, drive = ?1, attributes FROM readings"
				       " WHERE drive IN (?1, ?2) ORDER BY time_s",
				       "ii", drive, other);
	struct reading last[2] = {*latest, *latest};
	bool unpaired[2] = {false, false}, hours_fit = true, last_agreed = false;
	double pairs = 0, agreed = 0;
	int more, side_before = -1;

	while ((more = sql_row(&history->sql, rows, err)) > 0) {
		int side = sqlite3_column_int(rows, 1) != 0;
		struct reading *now = &last[side], *before = &last[!side];

		now->time_s = sqlite3_column_int64(rows, 0);
		values_parse(now, sql_column_text(rows, 2));
		if (side_before == !side)
			hours_fit &= identity_hours_fit(now, before->time_s, reading_hours(before));
		side_before = side;
		unpaired[side] = !unpaired[!side] || (double)now->time_s - (double)before->time_s >
							     IDENTITY_SAME_POLL_S;
		unpaired[!side] = false;
		if (unpaired[side])
			continue;
		last_agreed = identity_values_agree(now, before);
		agreed += last_agreed;
		pairs++;
	}
	if (more < 0)
		return -1;
	return hours_fit && (pairs > 0 ? last_agreed && agreed >= AGREEING_SHARE * pairs
				       : !reading_serial_is_weak(latest));
}

/*
 * A reading that both have, to the second and the value, is kept once. One that differs from the
 * other's of that second goes to the first free second after it.
 */
static int take_in(struct history_db *history, int64_t drive, int64_t other, struct error *err)
{
	static const char *const steps[] = {
		"UPDATE OR IGNORE readings SET drive = ?1 WHERE drive = ?2",

		"DELETE FROM readings WHERE drive = ?2 AND attributes ="
		" (SELECT attributes FROM readings n WHERE n.drive = ?1 AND n.time_s = readings.time_s)",

		"UPDATE drives SET (state, state_time_s) = (SELECT state, state_time_s FROM drives WHERE id = ?2)"
		" WHERE id = ?1 AND state != 'failed' AND (SELECT state FROM drives WHERE id = ?2) = 'failed'",

		/* The plainer label stays, unless it is of another spelling of the serial number.
		 */
		"UPDATE drives SET twin = (SELECT min(twin) FROM drives n"
		" WHERE n.id IN (?1, ?2) AND n.serial = drives.serial) WHERE id = ?1",

		"DELETE FROM drives WHERE id = ?2",
	};
	int moved;

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
		if (sql_change(&history->sql,
			       sql_query(&history->sql, steps[i], "ii", drive, other), err) < 0)
			return -1;
	do {
		sqlite3_stmt *move = sql_query(
			&history->sql,
			"UPDATE readings SET drive = ?1, time_s = (SELECT a.time_s + 1 FROM readings a"
			" WHERE a.drive = ?1 AND a.time_s >= readings.time_s AND NOT EXISTS"
			" (SELECT 1 FROM readings b WHERE b.drive = ?1 AND b.time_s = a.time_s + 1)"
			" ORDER BY a.time_s LIMIT 1)"
			" WHERE drive = ?2 AND time_s = (SELECT min(time_s) FROM readings WHERE drive = ?2)",
			"ii", drive, other);

		moved = sql_change(&history->sql, move, err);
	} while (moved > 0);
	return moved;
}

/* The next history under the same model and serial number that may be this drive's, or 0. */
static int64_t next_candidate(struct history_db *history, int64_t drive, int64_t after,
			      struct error *err)
{
	sqlite3_stmt *row = sql_query(
		&history->sql,
		"SELECT n.id FROM drives d JOIN drives n USING (key) WHERE d.id = ?1 AND n.id != ?1"
		" AND n.id > ?2 AND n.wwn IN ('', d.wwn) ORDER BY n.id LIMIT 1",
		"ii", drive, after);
	int found = sql_row(&history->sql, row, err);
	int64_t other = found > 0 ? sqlite3_column_int64(row, 0) : found;

	sqlite3_reset(row);
	return other;
}

int history_db_merge(struct history_db *history, int64_t drive, const struct reading *reading,
		     struct error *err)
{
	int64_t other = 0;
	int merged = 0;

	while ((other = next_candidate(history, drive, other, err)) > 0) {
		int agree = histories_agree(history, drive, other, reading, err);

		if (agree < 0 || (agree && take_in(history, drive, other, err) < 0))
			return -1;
		merged += agree;
	}
	if (other < 0)
		return -1;
	if (reading_serial_is_weak(reading))
		return merged;
	/* Once it has no twin, it can be found by its serial number alone. */
	sqlite3_stmt *unplace =
		sql_query(&history->sql,
			  "UPDATE drives SET place = '' WHERE id = ?1 AND"
			  " (SELECT count(*) FROM drives n WHERE n.key = drives.key) = 1",
			  "i", drive);
	return sql_change(&history->sql, unplace, err) < 0 ? -1 : merged;
}
