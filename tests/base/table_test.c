#include <stdio.h>
#include <stdlib.h>

#include "base/table.h"
#include "tests/support/support.h"

TestSuite(table, .init = enter_scratch, .fini = leave_scratch);

static const struct table_column columns[] = {{"first_name", true}, {"b", true}, {"c", false}};

static int join_row(void *context, const char *const *cells, struct error *err)
{
	char *joined = context;

	if (strcmp(cells[1], "bad") == 0)
		return fail(err, "b is bad");
	snprintf(joined + strlen(joined), 64, "[%s|%s|%s]", cells[0], cells[1], cells[2]);
	return 0;
}

static int read_joined(const char *path, char joined[512], struct error *err)
{
	*joined = '\0';
	return table_read(path, columns, COUNT_OF(columns), join_row, joined, err);
}

static void assert_reads_clean(const char *path)
{
	char joined[512];
	struct error err;

	assert_ok(read_joined(path, joined, &err));
	cr_assert_str_eq(joined, "[1|2|][3|4|]", "%s gave %s", path, joined);
}

Test(table, files_as_people_save_them_read_alike)
{
	const char *forms[] = {
		"first_name,b\n1,2\n3,4\n",
		"first_name,b\r\n1,2\r\n3,4",
		"first_name,b\r1,2\r3,4\r",
		"\357\273\277first_name,b\n1,2\n3,4\n",
		"first_name;b\n1;2\n3;4\n",
		"first_name\tb\n1\t2\n3\t4\n",
		"B,x,First Name\n2,\"p,q\",1\n4,,3\n",
		"\"first_name\",\"b\"\n\" 1\", 2 \n\"3\",\"4\"\n",
		"My \"trace, day 1\n\nfirst_name,b,\n\n1,2,\n,,\n# a note\n3,4,,\n  \n",
	};

	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		write_text("t.csv", forms[i]);
		assert_reads_clean("t.csv");
	}
	run((char *[]){"sh", "-c",
		       "printf 'first_name,b\\n1,2\\n3,4\\n' | iconv -t UTF-16 >wide.csv", NULL});
	assert_reads_clean("wide.csv");
}

Test(table, compression_is_known_by_content)
{
	write_text("t.csv", "first_name,b\n1,2\n3,4\n");
	run((char *[]){"sh", "-ec",
		       "gzip <t.csv >1; xz <t.csv >2; zstd -q <t.csv >3; zip -q 4.zip t.csv",
		       NULL});
	assert_reads_clean("1");
	assert_reads_clean("2");
	assert_reads_clean("3");
	assert_reads_clean("4.zip");
}

Test(table, a_fault_is_named_with_its_line)
{
	const char *cases[][2] = {
		{"", "t.csv: the file is empty"},
		{"1,2\n3,4\n", "no header found; expected CSV with the columns first_name,b"},
		{"title\nfirst_name,c\n1,2\n", "header on line 2 has no column named b"},
		{"first_name,b,B\n", "t.csv:1: the header has two columns named b"},
		{"first_name,b\r\n1,2\r\n\r\n3,bad\r\n", "t.csv:4: b is bad"},
		{"first_name,b\n1,2\n3", "t.csv:3: the row ends before its b"},
		{"first_name,b\n1,000,2\n", "t.csv:2: 3 cells under a header of 2"},
		{"first_name,b\n1,\"2\n3,4\n", "t.csv:2: a quote is not closed"},
	};
	char joined[512];
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		write_text("t.csv", cases[i][0]);
		assert_fails(read_joined("t.csv", joined, &err) < 0, cases[i][1]);
	}
	assert_fails(read_joined("absent", joined, &err) < 0, "absent: No such file");
	assert_fails(read_joined(".", joined, &err) < 0, "Is a directory");
	assert_fails(read_joined("/dev/zero", joined, &err) < 0, "not CSV text");
}

Test(table, endless_or_damaged_input_is_refused)
{
	char joined[512];
	struct error err;
	size_t size;

	run((char *[]){
		"sh", "-ec",
		"printf 'first_name,b\\n1,2\\n' >t.csv; gzip -k t.csv; cp t.csv u.csv; zip -q two.zip t.csv u.csv;"
		"{ cat t.csv; head -c 70000 /dev/zero | tr '\\0' x; } >long.csv;"
		"{ cat t.csv; head -c 2000000 /dev/zero | tr '\\0' '\\n'; } >blank.csv",
		NULL});
	assert_fails(read_joined("long.csv", joined, &err) < 0, "long.csv:3: the line is longer");
	assert_fails(read_joined("blank.csv", joined, &err) < 0, "hold no data");
	assert_fails(read_joined("two.zip", joined, &err) < 0, "several files");

	char *gzip = read_file("t.csv.gz", &size);
	write_file("short.gz", gzip, size - 4);
	assert_fails(read_joined("short.gz", joined, &err) < 0, "cut short");
	gzip[size - 8] ^= 1;
	write_file("checksum.gz", gzip, size);
	assert_fails(read_joined("checksum.gz", joined, &err) < 0, "damaged");
	free(gzip);
}
