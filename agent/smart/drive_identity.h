/*
 * Whether readings are of one drive. Many drives give a serial number that is not theirs alone, and
 * a drive that is listed twice does less harm than one that hides another, so doubt means no.
 */
#ifndef AGENT_SMART_DRIVE_IDENTITY_H
#define AGENT_SMART_DRIVE_IDENTITY_H

#include "model/failure/reading.h"

#define IDENTITY_SAME_POLL_S 120 /* readings this close together should agree */

/* They give the same model and serial number. */
bool identity_same_label(const struct reading *a, const struct reading *b);

/* That, and no world wide name says otherwise. */
bool identity_allows(const struct reading *a, const struct reading *b);

/* Whether its world wide name, with its model and serial number, can be taken as its alone. */
bool identity_is_proven(const struct reading *reading);

/* A drive's hours cannot run backwards, or faster than the clock. NaN hours fit any. */
bool identity_hours_fit(const struct reading *reading, int64_t other_s, double other_hours);

/* Whether two readings of one moment are as alike as one drive's would be. */
bool identity_values_agree(const struct reading *a, const struct reading *b);

/* For readings that came by two paths in one round of polling. */
bool identity_one_drive(const struct reading *a, const struct reading *b);

/*
 * For a reading that came by another path than the drive's last, some time before. `has_path` says
 * that the drive may still be where it was.
 */
bool identity_has_moved(const struct reading *before, const struct reading *now, bool has_path);

#endif
