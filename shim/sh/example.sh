# shellcheck shell=sh
host_tools TOOL || echo refused
