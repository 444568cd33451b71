# shellcheck shell=sh
# The guest's side of the file suites. The first argument names a function.

# Every link leads into real/, so that following one shows there and harms nothing else.
plant() {
    mkdir real tree tree/branch &&
        printf kept >real/kept &&
        printf leaf >tree/branch/leaf &&
        ln -s "$PWD/real/kept" file-link &&
        ln -s "$PWD/real" dir-link &&
        ln -s "$PWD/real/absent" dangling-link &&
        mkfifo fifo
}

put_text() { printf %s "$2" >"./$1"; }

link_to_real() { ln -s "$PWD/real" "./$1"; }

# The bytes 0 to 255, 1,024 times over: more than one argument can carry.
put_pattern() {
    format=
    for high in 0 1 2 3; do
        for middle in 0 1 2 3 4 5 6 7; do
            for low in 0 1 2 3 4 5 6 7; do format="$format\\$high$middle$low"; done
        done
    done
    # shellcheck disable=SC2059
    printf "$format" >"./$1" || return
    for _ in 1 2 3 4 5; do
        cat "./$1" "./$1" "./$1" "./$1" >longer && mv longer "./$1" || return
    done
}

holds_pattern() { put_pattern expected && [ "$(cksum <"./$1")" = "$(cksum <expected)" ]; }

holds_text() { [ -f "./$1" ] && [ "$(cksum <"./$1")" = "$(printf %s "$2" | cksum)" ]; }

is_gone() { [ ! -e "./$1" ] && [ ! -h "./$1" ]; }

real_is_untouched() { [ "$(echo real/*)" = real/kept ] && holds_text real/kept kept; }

"$@"
