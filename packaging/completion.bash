# shellcheck shell=bash
# Completion for weft and weftd. The words come from their help, so they are never out of date.

_weft_options() {
	"$@" 2>/dev/null | grep -oE -- '--[A-Za-z][A-Za-z0-9_-]*' | sort -u
}

# A host chooses its own description and compgen expands its words, so only plain names pass.
_weft_nodes() {
	timeout 2 "$@" nodes --json 2>/dev/null |
		sed -nE 's/^ *"name": "(MF0;)?([A-Za-z0-9._-]+)[ :"].*/\2/p' | sort -u
}

# The words that help lists for an argument, as in "FORMAT  a (the default), b or c".
_weft_choices() {
	sed -nE "s/ \(the default\)//; s/^  $2 +(([a-z-]+, )*[a-z-]+) or ([a-z-]+)\$/\1 \3/p" <<<"$1" | tr -d ,
}

# The name of the argument that the next word fills, given a usage line and the words so far.
_weft_slot() {
	local usage=$1 slots place=0
	shift
	read -ra slots < <(sed -E 's/^Usage: weft [a-z-]+//; s/\[--[^]]*\]//g; s/[][]//g' <<<"$usage")
	while (($#)); do
		if [[ $usage == *"[$1 "* ]]; then
			(($# > 1)) || { echo "$1" && return; }
			shift
		elif [[ $1 != -* && ${slots[place]-} != *... ]]; then
			((place++))
		fi
		shift
	done
	echo "${slots[place]-}" | tr -d .
}

_weft() {
	local current=${COMP_WORDS[COMP_CWORD]} program=("$1") given=() words='' help slot i

	# Bash splits NODE:PORT and --option=VALUE into three words each.
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket)
			[[ ${COMP_WORDS[++i]} != = ]] || ((i++))
			program+=(--socket "${COMP_WORDS[i]-}")
			;;
		:) ((i++)) ;;
		= | --json | --help) ;;
		*) given+=("${COMP_WORDS[i]}") ;;
		esac
	done
	if [[ $current == -* ]]; then
		words="--json --socket --help $(_weft_options "$1" help "${given[@]:0:1}")"
	elif ((i > COMP_CWORD)); then
		words=''
	elif [[ ${given[0]-help} == help ]]; then
		words=$("$1" help 2>/dev/null | sed -nE 's/^  ([a-z][a-z-]*) .*/\1/p')
	else
		help=$("$1" help "${given[0]}" 2>/dev/null)
		slot=$(_weft_slot "${help%%$'\n'*}" "${given[@]:1}")
		case $slot in
		NODE | HOSTS | MEMBERS | MEMBER | FROM | TO | --node) words=$(_weft_nodes "${program[@]}") ;;
		[A-Z]*) words=$(_weft_choices "$help" "$slot") ;;
		esac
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
