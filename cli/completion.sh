# shellcheck shell=bash
# Bash completion for hostcall. Commands and options come from the command's own --help.

# Sets COMPREPLY to what compgen makes of the arguments and the word being completed.
_hostcall_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

# Prints the words that the option $1 takes, if they are a closed set.
_hostcall_choices() {
    case $1 in
    --channel) echo auto stream exchange poll ;;
    --egress | --declare-egress) echo closed allowlist unrestricted ;;
    --format) echo pyi dts prompt signatures ;;
    --lang) echo python javascript sh typescript bash shell ;;
    --min-isolation | --declare-isolation)
        echo none runtime os_process container hardened_container microvm vm
        ;;
    --suite) echo files-in files-out files-delete host-tools egress hardening exec ;;
    esac
}

_hostcall() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 help
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _hostcall_offer -W "$("$program" --help | sed -En 's/^  ([a-z-]+) .*/\1/p')"
        return
    fi
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return
    # Bash splits --option=value into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    local value_name=''
    [[ $previous == --* && $help =~ $'\n  '"$previous"' '([A-Z_]+) ]] &&
        value_name=${BASH_REMATCH[1]}
    case $value_name:$current:$help in
    :-*) _hostcall_offer -W "$(sed -En 's/^  (--[a-z-]+) .*/\1/p' <<<"$help")" ;;
    DIR:*) compopt -o dirnames ;;
    FILE:* | PATH:* | :*'[OPTION...] [PROGRAM'* | :*'[OPTION...] JOURNAL'*) compopt -o default ;;
    :*) ;;
    *) _hostcall_offer -W "$(_hostcall_choices "$previous")" ;;
    esac
}

complete -F _hostcall hostcall
