#include "model/nn/safetensors.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/input.h"
#include "base/output.h"
#include "base/units.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors files are little-endian");

#define METADATA "__metadata__"
#define CHECKSUM "crc32"
#define NET "net"

struct safetensors {
	json_object *header, *metadata;
	char *data;
	size_t data_bytes;
	bool out_of_memory;
	char scope[NN_MAX_NAME];
};

struct tensor_name {
	char text[3 * NN_MAX_NAME];
};

static struct tensor_name in_scope(const struct safetensors *file, const char *name)
{
	struct tensor_name full;

	snprintf(full.text, sizeof(full.text), "%s%s", file->scope, name);
	return full;
}

void safetensors_scope(struct safetensors *file, const char *scope)
{
	if (file)
		snprintf(file->scope, sizeof(file->scope), "%s", scope);
}

static struct tensor_name name_of(const struct nn_layer *layer, const struct nn_tensor *tensor)
{
	struct tensor_name name;

	snprintf(name.text, sizeof(name.text), "%s.%s", layer->name, tensor->name);
	return name;
}

/* The settings' sums are combined by XOR, because a JSON tool may reorder them. */
static unsigned long checksum(const struct safetensors *file)
{
	unsigned long sum = crc32_z(0, (const Bytef *)file->data, file->data_bytes);

	json_object_object_foreach (file->metadata, key, value) {
		const char *text = json_object_get_string(value);

		if (text && strcmp(key, CHECKSUM) != 0)
			sum ^= crc32_z(crc32_z(0, (const Bytef *)key, strlen(key) + 1),
				       (const Bytef *)text, strlen(text));
	}
	return sum;
}

static void add(struct safetensors *file, json_object *object, const char *key, json_object *value)
{
	if (!object || !value || json_object_object_add(object, key, value) < 0) {
		json_object_put(value);
		file->out_of_memory = true;
	}
}

static json_object *pair(size_t first, size_t second)
{
	char text[48];

	snprintf(text, sizeof(text), "[%zu,%zu]", first, second);
	return json_tokener_parse(text);
}

struct safetensors *safetensors_new(const char *format, unsigned version)
{
	struct safetensors *file = calloc(1, sizeof(*file));

	if (!file)
		return NULL;
	file->header = json_object_new_object();
	add(file, file->header, METADATA, json_object_new_object());
	file->metadata = json_object_object_get(file->header, METADATA);
	safetensors_set(file, "format", "%s", format);
	safetensors_set(file, "format_version", "%u", version);
	return file;
}

void safetensors_set(struct safetensors *file, const char *key, const char *format, ...)
{
	char text[NN_MAX_DESCRIPTION];
	va_list args;

	if (!file)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	add(file, file->metadata, in_scope(file, key).text, json_object_new_string(text));
}

float *safetensors_reserve(struct safetensors *file, const char *name, size_t rows, size_t cols)
{
	if (!file)
		return NULL;
	size_t start = file->data_bytes, end = start + rows * cols * sizeof(float);
	char *data = realloc(file->data, end + 1);
	if (!data) {
		file->out_of_memory = true;
		return NULL;
	}
	file->data = data;
	file->data_bytes = end;

	json_object *entry = json_object_new_object();
	add(file, entry, "dtype", json_object_new_string("F32"));
	add(file, entry, "shape", pair(rows, cols));
	add(file, entry, "data_offsets", pair(start, end));
	add(file, file->header, in_scope(file, name).text, entry);
	return (float *)(data + start);
}

void safetensors_put(struct safetensors *file, const char *name, const float *values, size_t rows,
		     size_t cols)
{
	float *room = safetensors_reserve(file, name, rows, cols);

	if (room)
		memcpy(room, values, rows * cols * sizeof(float));
}

void safetensors_put_net(struct safetensors *file, const struct nn_net *net)
{
	safetensors_set(file, NET, "%s", net->description);
	for (size_t l = 0; l < net->layer_count; l++) {
		const struct nn_tensor *tensors = net->layers[l].tensors;

		for (size_t t = 0; t < NN_MAX_TENSORS && tensors[t].name; t++)
			safetensors_put(file, name_of(&net->layers[l], &tensors[t]).text,
					net->weights + tensors[t].offset, tensors[t].rows,
					tensors[t].cols);
	}
}

int safetensors_save(struct safetensors *file, const char *path, struct error *err)
{
	size_t length;

	if (!file || file->out_of_memory)
		return fail_no_memory(err);
	safetensors_set(file, CHECKSUM, "%08lx", checksum(file));
	const char *header =
		json_object_to_json_string_length(file->header, JSON_C_TO_STRING_PLAIN, &length);
	if (!header || file->out_of_memory)
		return fail_no_memory(err);

	/* Spaces after the header align the data, for readers that map the file. */
	uint64_t padded = (length + 7) / 8 * 8;
	struct output *out = output_open(path, OUTPUT_PLAIN, err);
	if (!out || output_write(out, &padded, sizeof(padded), err) < 0 ||
	    output_write(out, header, length, err) < 0 ||
	    output_write(out, "       ", padded - length, err) < 0 ||
	    output_write(out, file->data, file->data_bytes, err) < 0) {
		output_discard(out);
		return -1;
	}
	return output_commit(out, err);
}

static int parse_header(struct safetensors *file, const char *text, size_t length,
			struct error *err)
{
	json_tokener *tokener = json_tokener_new();

	if (!tokener)
		return fail_no_memory(err);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	file->header = json_tokener_parse_ex(tokener, text, (int)length + 1);
	if (!file->header)
		error_format(err, "byte %zu: the header is not JSON: %s",
			     sizeof(uint64_t) + json_tokener_get_parse_end(tokener),
			     json_tokener_error_desc(json_tokener_get_error(tokener)));
	json_tokener_free(tokener);
	if (!file->header)
		return -1;
	file->metadata = json_object_object_get(file->header, METADATA);
	if (!json_object_is_type(file->metadata, json_type_object))
		return fail(err, "the header has no metadata, so this is not a blkcast model");
	return 0;
}

static int read_header(struct safetensors *file, struct input *in, struct error *err)
{
	uint64_t length = 0;
	ssize_t got = input_read(in, &length, sizeof(length), err);

	if (got < 0)
		return -1;
	if (got < (ssize_t)sizeof(length) || length > SAFETENSORS_MAX_HEADER_BYTES)
		return fail(err, "byte 0: not a safetensors file: %s",
			    got ? "it does not start with a header length" : "it is empty");
	char *text = calloc(length + 1, 1);
	if (!text)
		return fail_no_memory(err);
	got = input_read(in, text, length, err);
	if (got >= 0 && (uint64_t)got < length)
		got = fail(err, "byte %zu: the file is cut short inside its header",
			   sizeof(length) + (size_t)got);
	int result = got < 0 ? -1 : parse_header(file, text, length, err);
	free(text);
	return result;
}

static int read_data(struct safetensors *file, struct input *in, struct error *err)
{
	for (size_t room = 1 << 16; room <= SAFETENSORS_MAX_DATA_BYTES; room *= 2) {
		char *data = realloc(file->data, room);

		if (!data)
			return fail_no_memory(err);
		file->data = data;
		ssize_t got = input_read(in, data + file->data_bytes, room - file->data_bytes, err);
		if (got < 0)
			return -1;
		file->data_bytes += (size_t)got;
		if (file->data_bytes < room)
			return 0;
	}
	return fail(err, "the tensors are over the limit of %d MiB",
		    SAFETENSORS_MAX_DATA_BYTES >> 20);
}

/* Closes the input, which is NULL if it could not be opened. */
static struct safetensors *read_and_close(struct input *in, struct error *err)
{
	if (!in)
		return NULL;
	struct safetensors *file = calloc(1, sizeof(*file));
	if (!file) {
		(void)fail_no_memory(err);
	} else if (read_header(file, in, err) < 0 || read_data(file, in, err) < 0) {
		safetensors_free(file);
		file = NULL;
	}
	input_close(in);
	return file;
}

struct safetensors *safetensors_load(const char *path, struct error *err)
{
	return read_and_close(input_open(path, err), err);
}

struct safetensors *safetensors_in_memory(const char *bytes, size_t size, struct error *err)
{
	return read_and_close(input_open_memory(bytes, size, err), err);
}

static const char *string_in(json_object *object, const char *key)
{
	json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *safetensors_setting(const struct safetensors *file, const char *key, struct error *err)
{
	const char *text = string_in(file->metadata, in_scope(file, key).text);

	if (!text)
		error_format(err, "the metadata has no \"%s%s\"", file->scope, key);
	return text;
}

int safetensors_check_format(const struct safetensors *file, const char *format, unsigned newest,
			     struct error *err)
{
	const char *found = string_in(file->metadata, "format"),
		   *version = string_in(file->metadata, "format_version");
	uint64_t number;

	if (!found || strcmp(found, format) != 0)
		return fail(err, "format is \"%.40s\", so this is not a %s file",
			    found ? found : "", format);
	if (!version || !parse_count(version, newest, &number) || number == 0)
		return fail(err,
			    "format_version is %.20s, and this blkcast reads up to %u; upgrade it",
			    version ? version : "missing", newest);
	return 0;
}

static bool pair_in(json_object *object, const char *key, uint64_t pair[2])
{
	json_object *array = json_object_object_get(object, key);

	if (!json_object_is_type(array, json_type_array) || json_object_array_length(array) != 2)
		return false;
	for (size_t i = 0; i < 2; i++) {
		json_object *item = json_object_array_get_idx(array, i);

		if (!json_object_is_type(item, json_type_int) || json_object_get_int64(item) < 0)
			return false;
		pair[i] = json_object_get_uint64(item);
	}
	return true;
}

int safetensors_count(const struct safetensors *file, const char *key, uint64_t min, uint64_t max,
		      uint64_t *count, struct error *err)
{
	const char *text = safetensors_setting(file, key, err);

	if (!text)
		return -1;
	if (!parse_count(text, max, count) || *count < min)
		return fail(err, "%s%s is \"%.40s\", expected %" PRIu64 " to %" PRIu64, file->scope,
			    key, text, min, max);
	return 0;
}

int safetensors_get(const struct safetensors *file, const char *key, float *values, size_t rows,
		    size_t cols, struct error *err)
{
	struct tensor_name full = in_scope(file, key);
	const char *name = full.text;
	json_object *entry = json_object_object_get(file->header, name);
	const char *type = string_in(entry, "dtype");
	size_t bytes = rows * cols * sizeof(float);
	uint64_t shape[2], span[2];

	if (!entry)
		return fail(err, "tensor %s is missing", name);
	if (!type || strcmp(type, "F32") != 0)
		return fail(err, "tensor %s is not of type F32", name);
	if (!pair_in(entry, "shape", shape) || shape[0] != rows || shape[1] != cols)
		return fail(err, "tensor %s does not have the shape [%zu,%zu]", name, rows, cols);
	if (!pair_in(entry, "data_offsets", span) || span[1] < span[0] ||
	    span[1] - span[0] != bytes)
		return fail(err, "tensor %s has offsets that do not span its %zu bytes", name,
			    bytes);
	if (span[1] > file->data_bytes)
		return fail(err, "tensor %s ends past the end of the file, which is cut short",
			    name);
	memcpy(values, file->data + span[0], bytes);
	for (size_t i = 0; i < rows * cols; i++)
		if (!isfinite(values[i]))
			return fail(err, "tensor %s: value %zu is not a finite number", name, i);
	return 0;
}

struct nn_net *safetensors_get_net(const struct safetensors *file, struct error *err)
{
	const char *description = safetensors_setting(file, NET, err);
	struct nn_net *net = description ? nn_net_new(description, err) : NULL;

	for (size_t l = 0; net && l < net->layer_count; l++) {
		const struct nn_tensor *tensors = net->layers[l].tensors;

		for (size_t t = 0; t < NN_MAX_TENSORS && tensors[t].name; t++) {
			if (safetensors_get(file, name_of(&net->layers[l], &tensors[t]).text,
					    net->weights + tensors[t].offset, tensors[t].rows,
					    tensors[t].cols, err) < 0) {
				nn_net_free(net);
				return NULL;
			}
		}
	}
	return net;
}

int safetensors_verify(const struct safetensors *file, struct error *err)
{
	const char *stored = safetensors_setting(file, CHECKSUM, err);

	if (!stored)
		return -1;
	if (strtoul(stored, NULL, 16) != checksum(file))
		return fail(err,
			    "the contents do not match their checksum, so the file is damaged");
	return 0;
}

void safetensors_free(struct safetensors *file)
{
	if (!file)
		return;
	json_object_put(file->header);
	free(file->data);
	free(file);
}
