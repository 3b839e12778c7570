# shellcheck shell=bash
# Completion for weft and weftd. The words come from their help, so they are never out of date.

_weft_options() {
	"$@" 2>/dev/null | grep -oE -- '--[A-Za-z][A-Za-z0-9_-]*' | sort -u
}

_weft() {
	local current=${COMP_WORDS[COMP_CWORD]} command='' words='' i

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket) ((i++)) ;;
		-*) ;;
		*) command=${command:-${COMP_WORDS[i]}} ;;
		esac
	done
	if [[ $current == -* ]]; then
		words="--json --socket --help $(_weft_options "$1" help ${command:+"$command"})"
	elif [[ (-z $command || $command == help) && ${COMP_WORDS[COMP_CWORD - 1]} != --socket ]]; then
		words=$("$1" help 2>/dev/null | sed -nE 's/^  ([a-z][a-z-]*) .*/\1/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

_weftd() {
	local current=${COMP_WORDS[COMP_CWORD]}

	[[ $current == -* ]] || return 0
	mapfile -t COMPREPLY < <(compgen -W "$(_weft_options "$1" --help)" -- "$current")
}

complete -o default -F _weft weft
complete -o default -F _weftd weftd
