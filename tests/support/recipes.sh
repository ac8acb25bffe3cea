# shellcheck shell=bash
# Takes the recipes out of docs/moving-reads.md, so that a test or a benchmark runs what the reader
# is told to. A recipe is the fenced block that follows a line <!-- recipe: NAME -->.

# recipe NAME [OLD NEW]...: prints it, with each of the reader's own names, such as an address or a
# path, replaced as plain text. It fails if the recipe or one of those names is not there.
recipe() {
	local name=$1 text
	text=$(awk -v mark="<!-- recipe: $name -->" '
		$0 == mark { marked = 1; next }
		marked && /^```/ { if (inside++) exit; next }
		inside' "$ROOT/docs/moving-reads.md")
	if [[ -z $text ]]; then
		echo "docs/moving-reads.md has no recipe called $name" >&2
		return 1
	fi
	for ((; $# > 1; )); do
		if [[ $text != *"$2"* ]]; then
			echo "the recipe $name does not have \"$2\"" >&2
			return 1
		fi
		text=${text//"$2"/"$3"}
		shift 2
	done
	printf '%s\n' "$text"
}

# run_recipe NAME [OLD NEW]...: runs a recipe of shell commands, up to the first that fails. The
# caller is root already, so sudo only runs its arguments.
run_recipe() {
	local text
	text=$(recipe "$@") || return
	bash -euo pipefail -c 'sudo() { "$@"; }'$'\n'"$text"
}

# recipe_options NAME [OLD NEW]...: sets the array OPTIONS from a recipe for /etc/default/blkcast.
recipe_options() {
	local text
	text=$(recipe "$@") || return
	# shellcheck disable=SC2034 # for the caller
	read -ra OPTIONS < <(bash -euc "$text"$'\n''echo "$BLKCAST_OPTIONS"')
}
