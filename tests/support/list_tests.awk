# Prints a line for each test of the shell scripts given: its script, its name, and the words of
# `marks` that it uses, itself or through the functions that it calls. Nothing is run.
function collect(name,    words, count, i) {
	seen[name]
	count = split(body[name], words, /[^A-Za-z0-9_]+/)
	for (i = 1; i <= count; i++)
		if (index(" " marks " ", " " words[i] " "))
			seen[words[i]]
		else if ((script, words[i]) in body && !((script, words[i]) in seen))
			collect(script SUBSEP words[i])
		else if (("support", words[i]) in body && !(("support", words[i]) in seen))
			collect("support" SUBSEP words[i])
}

/^[A-Za-z0-9_]+\(\) *[{(]/ {
	name = substr($0, 1, index($0, "(") - 1)
	inside = (FILENAME ~ /_test\.sh$/ ? FILENAME : "support") SUBSEP name
	if (name ~ /^test_/)
		tests[++test_count] = inside
}
inside && !/^[ \t]*#/ { body[inside] = body[inside] " " $0 }
/^[})]/ { inside = "" }

END {
	mark_count = split(marks, mark, " ")
	for (t = 1; t <= test_count; t++) {
		split(tests[t], place, SUBSEP)
		script = place[1]
		split("", seen)
		collect(tests[t])
		line = script " " place[2]
		for (m = 1; m <= mark_count; m++)
			if (mark[m] in seen)
				line = line " " mark[m]
		print line
	}
}
