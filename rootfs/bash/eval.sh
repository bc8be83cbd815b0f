# shellcheck shell=bash
# The interpreter of `tuckbox eval bash`. tuckbox-language(5) has the protocol.
#
# The code is sourced at the top level, so that what it declares is global. The steps around it send
# their stderr nowhere, which keeps them out of the trace of `set -x`.

if [ -z "${BASH_VERSION-}" ]; then
	echo "eval needs bash, which this image lacks" >&2
	exit 127
fi
exec {_tuckbox_requests}<&0 {_tuckbox_replies}>"$1" </dev/null
# Code may redirect these, and tuckbox takes their end for the interpreter's.
exec {_tuckbox_stdout}>&1 {_tuckbox_stderr}>&2
set -E --
shopt -s expand_aliases

_tuckbox_read() {
	local LC_ALL=C IFS=' ' size
	builtin read -r -u "$_tuckbox_requests" _tuckbox_token size &&
		IFS='' builtin read -r -u "$_tuckbox_requests" -N "$size" _tuckbox_code
}

_tuckbox_reply() {
	builtin printf '%s %d\n%s' "$1" "${#2}" "$2" >&"$_tuckbox_replies"
}

# Under extdebug, a DEBUG trap that returns 2 leaves the function or the sourced file.
_tuckbox_unwind() {
	[[ ${FUNCNAME[*]} != *' source main' ]] || return 2
}

# Ends the turn, with the status $1.
_tuckbox_interrupt() {
	[[ $_tuckbox_in_turn && ! $_tuckbox_interrupted ]] || return 0
	_tuckbox_interrupted=$1
	[[ $- != *e* ]] || _tuckbox_errexit=1
	builtin set +e
	builtin shopt -s extdebug
	builtin trap '{ _tuckbox_unwind; } 2>/dev/null' DEBUG
}

# The ERR trap runs just before `set -e` would end the shell.
_tuckbox_fail() {
	[[ $- != *e* || $BASH_SUBSHELL != 0 ]] || _tuckbox_interrupt "$1"
}

_tuckbox_begin() {
	[[ ! ${_tuckbox_errexit-} ]] || builtin set -e
	_tuckbox_interrupted='' _tuckbox_in_turn='' _tuckbox_errexit=''
	builtin trap '{ _tuckbox_interrupt 130; } 2>/dev/null' INT
	_tuckbox_read
}

# Succeeds once in each turn.
_tuckbox_start() {
	[[ ! $_tuckbox_in_turn ]] || return
	_tuckbox_in_turn=1
	_tuckbox_reply begin "$_tuckbox_token"
}

trap '{ _tuckbox_fail $?; } 2>/dev/null' ERR
while { _tuckbox_begin; } 2>/dev/null; do
	# A stray `break` or `continue` in the code ends this loop.
	while { _tuckbox_start; } 2>/dev/null; do
		# shellcheck disable=SC1090
		builtin source /dev/fd/63 63<<<"$_tuckbox_code"
	done
	{
		_tuckbox_status=${_tuckbox_interrupted:-$?} _tuckbox_in_turn=''
		if [[ $_tuckbox_interrupted ]]; then
			builtin trap - DEBUG
			builtin shopt -u extdebug
			builtin set -E
		fi
		_tuckbox_reply 'done' "$_tuckbox_status"
	} 2>/dev/null
done
