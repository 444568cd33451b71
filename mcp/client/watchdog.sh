# shellcheck shell=sh
# Runs on the host beside a server, and ends the server's group if the host dies. Only the host
# holds this stdin: it writes the group's number, and nothing more.
read -r group || exit 0
read -r _
for signal in TERM KILL; do
    kill -0 "-$group" || exit 0
    sleep 1
    kill "-$signal" "-$group"
done
