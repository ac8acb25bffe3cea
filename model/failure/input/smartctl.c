#include "model/failure/input/smartctl.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/input.h"
#include "base/json.h"
#include "base/units.h"

/* Also 7.0 and "7", as other tools rewrite it: to miss a count would be to call a drive well. */
static bool count_in(json_object *value, uint64_t *count)
{
	double number = json_object_get_double(value);

	if (json_object_is_type(value, json_type_string))
		return parse_count(json_object_get_string(value), UINT64_MAX, count);
	*count = json_object_get_uint64(value);
	return (json_object_is_type(value, json_type_int) ||
		json_object_is_type(value, json_type_double)) &&
	       number >= 0 && number == floor(number);
}

static void copy(struct reading *reading, const char *name, json_object *value)
{
	uint64_t count;

	if (count_in(value, &count))
		reading_set(reading, name, (double)count);
	else if (json_object_is_type(value, json_type_boolean))
		reading_set(reading, name, json_object_get_boolean(value));
}

/*
 * NVMe counters have 128 bits, and some firmware leaves rubbish in the upper half. No real count
 * gets there, so the lower half is the count. json-c has saturated it, hence the text.
 */
static void copy_low_half(struct reading *reading, const char *name, const char *text)
{
	char key[READING_NAME_BYTES + 2];
	uint64_t low = 0;

	snprintf(key, sizeof(key), "\"%s\"", name);
	const char *digit = strstr(text, key);
	if (!digit)
		return;
	digit += strlen(key);
	for (digit += strspn(digit, ": \t\r\n"); *digit >= '0' && *digit <= '9'; digit++)
		low = 10 * low + (uint64_t)(*digit - '0');
	reading_set(reading, name, (double)low);
}

static void read_nvme(struct reading *reading, json_object *log, const char *text)
{
	json_object_object_foreach (log, name, value) {
		if (json_object_is_type(value, json_type_int) &&
		    json_object_get_uint64(value) == UINT64_MAX)
			copy_low_half(reading, name, text);
		else
			copy(reading, name, value);
	}
}

/* An SSD's attribute numbers need not mean what a hard disk's do, so there the name must agree. */
static void read_flash_meaning(struct reading *reading, json_object *row, unsigned id)
{
	static const struct {
		unsigned id;
		const char *word, *meaning;
	} counts[] = {
		{5, "realloc", "flash_reallocated"},
		{5, "retired", "flash_reallocated"},
		{187, "uncorr", "flash_uncorrectable"},
		{197, "pending", "flash_pending"},
	};
	static const char *const life_left[] = {"Wear_Leveling_Count", "Media_Wearout_Indicator",
						"Percent_Lifetime_Remain"};
	const char *name = json_text_at(row, "/name");
	char raw_name[READING_NAME_BYTES];

	snprintf(raw_name, sizeof(raw_name), "smart_%u_raw", id);
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		if (counts[i].id == id && strcasestr(name, counts[i].word))
			reading_set(reading, counts[i].meaning, reading_get(reading, raw_name));
	/*
	 * Drives that smartctl does not know get these names by default, and often leave them at 0.
	 */
	int left = json_object_get_int(json_at(row, "/value"));
	for (size_t i = 0; i < COUNT_OF(life_left); i++)
		if (strcmp(name, life_left[i]) == 0 && left > 0 && left <= 100)
			reading_set(reading, "percentage_used", 100 - left);
}

static void read_ata(struct reading *reading, json_object *table)
{
	for (size_t i = 0; i < json_length(table); i++) {
		json_object *row = json_object_array_get_idx(table, i);
		uint64_t raw;
		int id = json_object_get_int(json_at(row, "/id"));
		char name[READING_NAME_BYTES];

		if (id < 1 || id > 255)
			continue;
		snprintf(name, sizeof(name), "smart_%d_normalized", id);
		copy(reading, name, json_at(row, "/value"));
		if (count_in(json_at(row, "/raw/value"), &raw))
			reading_set_raw(reading, (unsigned)id, raw);
		if (reading->kind == DRIVE_SSD)
			read_flash_meaning(reading, row, (unsigned)id);
		if (strcmp(json_text_at(row, "/when_failed"), "now") != 0)
			continue;
		if (id == 190 || id == 194)
			reading_set(reading, "temperature_alarm", 1);
		else if (json_object_get_boolean(json_at(row, "/flags/prefailure")))
			reading_set(reading, "failing_attribute", id);
	}
}

static void read_scsi(struct reading *reading, json_object *root)
{
	json_object *log = json_at(root, "/scsi_error_counter_log");
	double uncorrected = 0;

	copy(reading, "scsi_grown_defect_list", json_at(root, "/scsi_grown_defect_list"));
	copy(reading, "percentage_used",
	     json_at(root, "/scsi_percentage_used_endurance_indicator"));
	if (!json_object_is_type(log, json_type_object))
		return;
	json_object_object_foreach (log, direction, counters) {
		(void)direction;
		uncorrected +=
			json_object_get_double(json_at(counters, "/total_uncorrected_errors"));
	}
	reading_set(reading, "total_uncorrected_errors", uncorrected);
}

/* An ATA world wide name, or a SCSI logical unit id. NVMe has one only for each namespace. */
static void read_wwn(struct reading *reading, json_object *root)
{
	const char *unit = json_text_at(root, "/logical_unit_id");
	json_object *ata = json_at(root, "/wwn");
	char *wwn = reading->wwn;

	unit += strncmp(unit, "0x", 2) == 0 ? 2 : 0;
	if (ata)
		snprintf(wwn, READING_WWN_BYTES, "%x%06x%09" PRIx64,
			 json_object_get_int(json_at(ata, "/naa")) & 0xf,
			 json_object_get_int(json_at(ata, "/oui")) & 0xffffff,
			 json_object_get_uint64(json_at(ata, "/id")));
	else if (!unit[strspn(unit, "0123456789abcdef")])
		snprintf(wwn, READING_WWN_BYTES, "%s", unit);
	/* Cheap drives leave all but the first digit, which gives the format, at zero. */
	if (*wwn && !wwn[1 + strspn(wwn + 1, "0")])
		*wwn = '\0';
}

static void read_identity(struct reading *reading, json_object *root)
{
	uint64_t rotation;
	const char *model = json_text_at(root, "/model_name");
	char place[READING_TEXT_BYTES];

	reading_set_text(reading->model, *model ? model : json_text_at(root, "/scsi_model_name"));
	reading_set_text(reading->serial, json_text_at(root, "/serial_number"));
	snprintf(place, sizeof(place), "%s:%s", json_text_at(root, "/device/name"),
		 json_text_at(root, "/device/type"));
	reading_set_text(reading->place, place);
	reading->time_s = json_object_get_int64(json_at(root, "/local_time/time_t"));
	if (strcmp(json_text_at(root, "/device/protocol"), "NVMe") == 0)
		reading->kind = DRIVE_NVME;
	else if (count_in(json_at(root, "/rotation_rate"), &rotation))
		reading->kind = rotation ? DRIVE_HARD_DISK : DRIVE_SSD;
	reading->kind_is_stated = reading->kind != DRIVE_UNKNOWN;
	if (!reading->kind_is_stated)
		reading->kind = reading_guess_kind(reading);
	read_wwn(reading, root);
}

static void read_report(struct smartctl_report *report, json_object *root, const char *text)
{
	json_object *nvme = json_at(root, "/nvme_smart_health_information_log"),
		    *temperature = json_at(root, "/temperature/current");
	struct reading *reading = &report->reading;

	read_identity(reading, root);
	snprintf(report->message, sizeof(report->message), "%s",
		 json_text_at(root, "/smartctl/messages/0/string"));
	report->asleep = json_object_get_int(json_at(root, "/smartctl/exit_status")) ==
				 SMARTCTL_STANDBY_STATUS ||
			 strstr(report->message, "STANDBY") || strstr(report->message, "SLEEP");
	if (json_object_is_type(nvme, json_type_object))
		read_nvme(reading, nvme, text);
	read_ata(reading, json_at(root, "/ata_smart_attributes/table"));
	read_scsi(reading, root);
	copy(reading, "smart_status_passed", json_at(root, "/smart_status/passed"));
	/* A RAID volume reports a temperature and nothing else, and that is no reading. */
	if (reading->count == 0)
		return;
	/* So that an export still says what kind of drive it is. */
	copy(reading, "rotation_rate", json_at(root, "/rotation_rate"));
	copy(reading, "power_on_hours", json_at(root, "/power_on_time/hours"));
	copy(reading, "self_test_passed",
	     json_at(root, "/ata_smart_self_test_log/standard/table/0/status/passed"));
	copy(reading, "self_test_passed",
	     json_at(root, "/ata_smart_self_test_log/extended/table/0/status/passed"));
	if (json_object_get_int(temperature) > 0)
		copy(reading, "temperature", temperature);
}

int smartctl_parse(const char *text, struct smartctl_report *report, struct error *err)
{
	json_tokener *tokener = json_tokener_new();
	int result = 0;

	if (!tokener)
		return fail_no_memory(err);
	memset(report, 0, sizeof(*report));
	json_object *root = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
	size_t end = json_tokener_get_parse_end(tokener);
	if (!root)
		result = fail(
			err,
			"byte %zu: not JSON (%s); expected the output of `smartctl --json --all`",
			end, json_tokener_error_desc(json_tokener_get_error(tokener)));
	else if (!json_at(root, "/smartctl") && !json_at(root, "/device") &&
		 !json_at(root, "/json_format_version"))
		result = fail(err, "this JSON is not the output of `smartctl --json`");
	else if (end < strlen(text) && text[end + strspn(text + end, " \t\r\n")])
		result = fail(
			err,
			"byte %zu: more follows the first report; give each drive's its own file",
			end);
	else
		read_report(report, root, text);
	json_object_put(root);
	json_tokener_free(tokener);
	return result;
}

int smartctl_load(const char *path, struct smartctl_report *report, struct error *err)
{
	char *text = calloc(SMARTCTL_MAX_BYTES + 2, 1);
	struct input *in = input_open(path, err);
	ssize_t size = !in    ? -1
		       : text ? input_read(in, text, SMARTCTL_MAX_BYTES + 1, err)
			      : fail_no_memory(err);
	int result = -1;

	if (size > SMARTCTL_MAX_BYTES)
		error_format(err, "over the limit of %d MiB", SMARTCTL_MAX_BYTES >> 20);
	else if (size >= 0 && strlen(text) < (size_t)size)
		error_format(err, "it holds zero bytes, as UTF-16 does; save it as UTF-8");
	else if (size >= 0)
		result = smartctl_parse(text + (strncmp(text, "\357\273\277", 3) == 0 ? 3 : 0),
					report, err);
	input_close(in);
	free(text);
	return result < 0 ? fail_at(err, "%s", path) : 0;
}
