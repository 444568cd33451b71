#!/bin/sh
# Adds up the open orders: hostcall run total.sh --tools tools.json
cents=0
for id in $(host_tools open_orders | tr -c 0-9 ' '); do
    if total=$(host_tools order_total "{\"id\": $id}" 2>/dev/null); then
        cents=$((cents + total))
    else
        echo "skipped order $id"
    fi
done
echo "$cents cents"
