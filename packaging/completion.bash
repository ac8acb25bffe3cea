# shellcheck shell=bash
# Bash completion for blkcast. The commands and options come from its own help.

_blkcast() {
	local word=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") choices

	[[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} =~ ^[a-z]+$ ]] && command+=("${COMP_WORDS[1]}")
	[[ $COMP_CWORD -gt 2 && ${COMP_WORDS[1]} == smart && ${COMP_WORDS[2]} =~ ^[a-z]+$ ]] && command+=("${COMP_WORDS[2]}")
	if [[ $word == -* ]]; then
		choices=$("${command[@]}" --help 2>/dev/null | sed -En 's/^ +(-., )?(--[a-z-]+).*/\2/p')
	else
		choices=$("${command[@]}" --help 2>/dev/null | sed -En '/^commands:/,/^$/s/^  ([a-z]+) .*/\1/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _blkcast blkcast
