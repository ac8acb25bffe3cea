#include "model/failure/input/smartctl.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/input.h"
#include "base/units.h"
#include "model/failure/input/smartctl_parts.h"

#define SCSI_NO_TEMPERATURE 255

bool smartctl_count(json_object *value, uint64_t *count)
{
	double number = json_object_get_double(value);

	if (json_object_is_type(value, json_type_string))
		return parse_count(json_object_get_string(value), UINT64_MAX, count);
	*count = json_object_get_uint64(value);
	return (json_object_is_type(value, json_type_int) ||
		json_object_is_type(value, json_type_double)) &&
	       number >= 0 && number == floor(number);
}

double smartctl_count_at(json_object *root, const char *pointer)
{
	uint64_t count;

	return smartctl_count(json_at(root, pointer), &count) ? (double)count : NAN;
}

static void copy(struct reading *reading, const char *name, json_object *value)
{
	uint64_t count;

	if (smartctl_count(value, &count))
		reading_set(reading, name, (double)count);
	else if (json_object_is_type(value, json_type_boolean))
		reading_set(reading, name, json_object_get_boolean(value));
}

/* json-c has saturated the number, hence the text. 0 if it is not there as a plain integer. */
static uint64_t low_half(const char *name, const char *text)
{
	char key[READING_NAME_BYTES + 2];
	uint64_t low = 0;

	snprintf(key, sizeof(key), "\"%s\"", name);
	const char *digit = strstr(text, key);
	if (!digit)
		return 0;
	digit += strlen(key);
	for (digit += strspn(digit, ": \t\r\n\""); *digit >= '0' && *digit <= '9'; digit++)
		low = 10 * low + (uint64_t)(*digit - '0');
	return *digit && strchr(".eE", *digit) ? 0 : low;
}

/*
 * NVMe counters have 128 bits, and some firmware leaves rubbish in the upper half. The lower half
 * is then the count, if it could be one. If not, the count is unknown, which is not to say 0.
 */
static void read_nvme(struct reading *reading, json_object *log, const char *text)
{
	json_object_object_foreach (log, name, value) {
		/* smartctl repeats a large number as a string. */
		if (fnmatch("*_s", name, 0) == 0)
			continue;
		if (json_object_get_double(value) < 0x1p64) {
			copy(reading, name, value);
			continue;
		}
		uint64_t low = low_half(name, text);
		if (low && !(low >> 53))
			reading_set(reading, name, (double)low);
		else if (strcmp(name, "media_errors") == 0)
			reading_set(reading, "media_errors_overflow", 1);
	}
}

static void read_scsi(struct reading *reading, json_object *root)
{
	json_object *log = json_at(root, "/scsi_error_counter_log");
	double uncorrected = NAN, temperature = smartctl_count_at(root, "/temperature/current"),
	       trip = smartctl_count_at(root, "/temperature/drive_trip");

	if (trip > 0 && temperature > trip && temperature < SCSI_NO_TEMPERATURE)
		reading_set(reading, "temperature_alarm", 1);
	copy(reading, "scsi_asc", json_at(root, "/smart_status/scsi/asc"));
	copy(reading, "scsi_ascq", json_at(root, "/smart_status/scsi/ascq"));
	copy(reading, "pending_defects", json_at(root, "/scsi_pending_defects/count"));
	copy(reading, "scsi_grown_defect_list", json_at(root, "/scsi_grown_defect_list"));
	copy(reading, "percentage_used",
	     json_at(root, "/scsi_percentage_used_endurance_indicator"));
	if (!json_object_is_type(log, json_type_object))
		return;
	json_object_object_foreach (log, direction, counters) {
		double errors = smartctl_count_at(counters, "/total_uncorrected_errors");

		(void)direction;
		if (!isnan(errors))
			uncorrected = fmax(uncorrected, 0) + errors;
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
	else if (smartctl_count(json_at(root, "/rotation_rate"), &rotation))
		reading->kind = rotation ? DRIVE_HARD_DISK : DRIVE_SSD;
	reading->kind_is_stated = reading->kind != DRIVE_UNKNOWN;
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
	smartctl_read_attributes(reading, root);
	read_scsi(reading, root);
	if (!reading->kind_is_stated)
		reading->kind = reading_guess_kind(reading);
	smartctl_read_meanings(reading, root);
	smartctl_read_self_tests(reading, root);
	copy(reading, "smart_status_passed", json_at(root, "/smart_status/passed"));
	/* A RAID volume reports a temperature and nothing else, and that is no reading. */
	if (reading->count == 0)
		return;
	/* So that an export still says what kind of drive it is. */
	copy(reading, "rotation_rate", json_at(root, "/rotation_rate"));
	copy(reading, "power_on_hours", json_at(root, "/power_on_time/hours"));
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
