# shellcheck shell=sh
# Runs on the host, and ends a shared ssh connection when stdin closes, as it does if the host dies.
#
#   sh -c SCRIPT sh DIRECTORY COMMAND...
directory=$1
shift
read -r _
"$@"
rm -rf -- "$directory"
