# bash completion for tuckbox. It reads --help, so it knows whatever the installed version does.

_tuckbox_commands() {
	"$@" --help 2>/dev/null | sed -En '/^(Example|Option)/q; s/^  ([a-z][a-z-]*) .*/\1/p'
}

_tuckbox_options() {
	"$@" --help 2>/dev/null | grep -Eo -- '--[a-z][a-z-]*' | sort -u
}

# Anyone who can call the server can choose a name, so only plain ones are offered.
_tuckbox_sessions() {
	compgen -W "$("$1" session ls --json 2>/dev/null | grep -Eo '"name": ?"[[:alnum:]_./-]+"' | cut -d'"' -f4)" -- "$2"
}

_tuckbox() {
	local word=${COMP_WORDS[COMP_CWORD]} asked=("$1") at=1 choices
	local takes_image='^(run|exec|eval|image (export|tag|rm|verify))$'

	# Only words that tuckbox lists as commands are ever passed back to it.
	choices=$(_tuckbox_commands "${asked[@]}")
	while ((at < COMP_CWORD)) && grep -qxF -- "${COMP_WORDS[at]}" <<<"$choices"; do
		asked+=("${COMP_WORDS[at++]}")
		choices=$(_tuckbox_commands "${asked[@]}")
	done

	if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		choices=
	elif [[ $word == -* ]]; then
		choices=$(_tuckbox_options "${asked[@]}")
	elif [[ $3 == --image || ${COMP_WORDS[*]:1:COMP_CWORD-1} =~ $takes_image ]]; then
		choices=$("$1" image ls 2>/dev/null | awk 'NR > 1 { print $1 }')
	elif [[ $3 == --session || ${COMP_WORDS[*]:1:COMP_CWORD-1} =~ ^session\ [a-z]+$ ]]; then
		mapfile -t COMPREPLY < <(_tuckbox_sessions "$1" "$word")
		return
	elif ((at < COMP_CWORD)); then
		choices=
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _tuckbox tuckbox
