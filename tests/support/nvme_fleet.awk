# A made-up NVMe fleet as Backblaze CSV, from 2026-01-01. Every sixth drive fails, having lost spare
# and gained media errors for ten days. Set `drives`, `days` and `seed`.
function date(day,    month, lengths) {
	split("31 28 31 30 31 30 31 31 30 31 30 31", lengths)
	year = 2026 + int(day / 365)
	for (day %= 365; day >= lengths[month + 1]; month++)
		day -= lengths[month + 1]
	return sprintf("%d-%02d-%02d", year, month + 1, day + 1)
}

BEGIN {
	srand(seed)
	print "date,serial_number,model,failure,critical_warning,available_spare,media_errors,data_units_written,temperature"
	for (drive = 0; drive < drives; drive++) {
		last = drive % 6 ? days - 1 : days - 1 - int(rand() * days / 2)
		spare = 100
		errors = written = 0
		for (day = 0; day <= last; day++) {
			if (drive % 6 == 0 && day > last - 10) {
				spare -= 1 + int(rand() * 3)
				errors += int(rand() * 6)
			}
			written += 1000 + int(rand() * 500)
			printf "%s,NV%d-%03d,Made-up NVMe,%d,0,%d,%d,%d,%d\n", date(day), seed, drive,
				drive % 6 == 0 && day == last, spare, errors, written, 35 + int(rand() * 5)
		}
	}
}
