/* Draws `top`. Colour only ever repeats what a word says. */
#ifndef TOOLS_TOP_SCREEN_H
#define TOOLS_TOP_SCREEN_H

#include "tools/top/view.h"

/* False if the terminal is of no known type. endwin() ends it. */
bool screen_start(void);

/* `problem` is why the view is out of date, or NULL. */
void screen_draw(const struct view *view, size_t chosen, const char *problem);

#endif
