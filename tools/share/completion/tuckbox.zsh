#compdef tuckbox
# zsh completion for tuckbox. It reads --help, so it knows whatever the installed version does.

local -a asked=($words[1]) listed
local -i at=2

# Only words that tuckbox lists as commands are ever passed back to it.
while
	listed=(${(f)"$($asked --help 2>/dev/null |
		sed -En '/^(Example|Option)/q; s/^  ([a-z][a-z-]*) +(.*)/\1:\2/p')"})
	((at < CURRENT)) && [[ -n ${(M)listed:#${words[at]}:*} ]]
do
	asked+=($words[at])
	((at++))
done

if (($words[(ie)--] < CURRENT)); then
	_files
elif [[ $PREFIX == -* ]]; then
	compadd -- ${(uf)"$($asked --help 2>/dev/null | grep -Eo -- '--[a-z][a-z-]*')"}
elif [[ $words[CURRENT-1] == --image ||
	"$words[2,CURRENT-1]" == (run|exec|eval|image\ (export|tag|rm|verify)) ]]; then
	compadd -- ${(f)"$($words[1] image ls 2>/dev/null | awk 'NR > 1 { print $1 }')"}
elif [[ $words[CURRENT-1] == --session || ($words[2] == session && $CURRENT == 4) ]]; then
	compadd -- ${(f)"$($words[1] session ls --json 2>/dev/null |
		grep -Eo '"name": ?"[[:alnum:]_./-]+"' | cut -d'"' -f4)"}
elif ((at == CURRENT && $#listed)); then
	_describe command listed
else
	_files
fi
