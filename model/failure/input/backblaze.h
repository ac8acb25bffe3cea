/* Reads histories: Backblaze's Drive Stats CSV, and smartd's attribute logs. */
#ifndef MODEL_FAILURE_INPUT_BACKBLAZE_H
#define MODEL_FAILURE_INPUT_BACKBLAZE_H

#include "model/failure/reading.h"

/* One file, perhaps compressed, or a zip of daily ones. Any column of numbers becomes a value. */
int backblaze_read(const char *path, reading_fn *on_reading, void *context, struct error *err);

/*
 * The log does not name its drive, so the file must keep its name: attrlog.MODEL-SERIAL.ata.csv.
 * It may be compressed. No two of its readings get the same time, even if the clock went back.
 * Returns 1, 0 if it is empty, or -1.
 */
int attrlog_read(const char *path, reading_fn *on_reading, void *context, struct error *err);

#endif
