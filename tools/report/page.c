#include "tools/report/page.h"

#include <stdarg.h>
#include <string.h>

#define LONGEST_TEXT 8192

static const char style[] =
	":root{color-scheme:light dark;--paper:#fff;--ink:#1f2933;--soft:#52606d;--grey:#8a94a0;--rule:#e1e5ea;--tint:#f3f5f7;"
	"--blue:#2563a8;--orange:#cc6a06;--red:#c0262d;--green:#1a7f5a;--purple:#7b4bb7}\n"
	"@media(prefers-color-scheme:dark){:root{--paper:#14181d;--ink:#e3e8ee;--soft:#a3aebb;--grey:#737e8b;--rule:#2c333c;--tint:#1e242b;"
	"--blue:#6cb0f5;--orange:#f2a04b;--red:#ff7478;--green:#4fc99b;--purple:#b995f0}}\n"
	"body{font:15px/1.45 sans-serif;color:var(--ink);background:var(--paper);max-width:1080px;margin:24px auto;padding:0 16px;overflow-wrap:anywhere}\n"
	"h1{font-size:24px;margin-bottom:8px}h2{font-size:19px;margin:32px 0 8px}h3{font-size:16px;margin:24px 0 4px}p{margin:8px 0}a{color:inherit}\n"
	"code{font-size:13px;background:var(--tint);padding:1px 5px;border-radius:3px;user-select:all}\n"
	"details{margin:8px 0}td details{margin:0;font-size:13px}.under{margin:-6px 0 18px min(76px,4%);font-size:13px}summary{cursor:pointer;color:var(--soft)}\n"
	"figure{display:inline-block;vertical-align:top;margin:10px 0 4px;max-width:100%}figure.lane{display:block;margin:9px 0 2px}\n"
	".lane+h3{margin-top:40px}.scrolls{overflow-x:auto}.scrolls>svg{min-width:240px}\n"
	"figure>div{font-size:13px;margin-bottom:4px}figure>div span{color:var(--soft)}\n"
	"svg{display:block;overflow:visible;font:12px sans-serif}path{fill:none}\n"
	"svg text{paint-order:stroke;stroke:var(--paper);stroke-width:3px;stroke-linejoin:round}\n"
	"figcaption,footer,.notes{font-size:13px;color:var(--soft)}figcaption{padding-right:16px}footer{margin-top:32px}ul.notes{padding-left:18px}\n"
	"table{border-collapse:collapse;display:block;overflow-x:auto;overflow-wrap:normal;margin:8px 0}\n"
	"th,td{padding:4px 16px 4px 0;text-align:left;vertical-align:top;border-bottom:1px solid var(--rule)}\n"
	"th,td:not(:last-child){white-space:nowrap}th{font-size:13px;color:var(--soft)}\n"
	".lead :is(th,td):not(:first-child){text-align:right;padding-left:20px}\n"
	".cards{font-size:14px}.cards td:last-child{width:100%;min-width:16em;overflow-wrap:anywhere}\n"
	".cards td[data-h=Delayed]{white-space:normal;overflow-wrap:anywhere;min-width:11em}\n"
	".failing,.mark{color:var(--red);font-weight:bold}.warning{color:var(--orange);font-weight:bold}.well{color:var(--green);font-weight:bold}\n"
	"@media(max-width:840px){.wide,.cards tr:first-child,.cards td:empty{display:none}.cards tbody{display:block}\n"
	".cards tr:not(:first-child){display:flex;flex-wrap:wrap;padding:6px 0;border-bottom:1px solid var(--rule)}\n"
	".cards tr td{border:0;padding:0 14px 0 0;white-space:normal;overflow-wrap:anywhere}\n"
	".cards td[data-h]::before{content:attr(data-h) ' ';color:var(--soft);font-weight:normal}}\n";

void page_text(FILE *page, const char *text)
{
	for (; *text; text++)
		if (*text == '<' || *text == '>' || *text == '&' || *text == '"' || *text == '\'')
			fprintf(page, "&#%d;", *text);
		else
			fputc((unsigned char)*text < ' ' ? '?' : *text, page);
}

__attribute__((format(printf, 2, 0))) static void put_formatted(FILE *page, const char *format,
								va_list args)
{
	char text[LONGEST_TEXT];

	vsnprintf(text, sizeof(text), format, args);
	page_text(page, text);
}

void page_format(FILE *page, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	put_formatted(page, format, args);
	va_end(args);
}

void page_element(FILE *page, const char *tag, const char *format, ...)
{
	va_list args;

	fprintf(page, "<%s>", tag);
	va_start(args, format);
	put_formatted(page, format, args);
	va_end(args);
	fprintf(page, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void page_cell(FILE *page, const char *heading, const char *text)
{
	fprintf(page, "<td data-h=\"%s\">", heading);
	page_text(page, text);
	fputs("</td>", page);
}

void page_fold(FILE *page, const char *format, ...)
{
	va_list args;

	fputs("<details><summary>", page);
	va_start(args, format);
	put_formatted(page, format, args);
	va_end(args);
	fputs("</summary>\n", page);
}

void page_begin(FILE *page, const char *subject)
{
	fprintf(page,
		"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		"<style>\n%s</style>\n",
		style);
	page_element(page, "title", "blkcast: %s", subject);
	fputs("</head><body>\n", page);
	page_element(page, "h1", "blkcast: %s", subject);
}

void page_end(FILE *page)
{
	fputs("<footer>Made by blkcast " BLKCAST_VERSION ".</footer></body></html>\n", page);
}
