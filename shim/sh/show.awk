# Prints a response for the sh shim: a value's JSON on stdout, or a refusal's text on stderr.
# Some channels escape non-ASCII text, which is undone so that all print the same. Needs LC_ALL=C.

function hex(digits,    i, sum) {
    for (i = 1; i <= 4; i++)
        sum = sum * 16 + index("0123456789abcdef", tolower(substr(digits, i, 1))) - 1
    return sum
}

function trailing(point, weight) { return sprintf("%c", 128 + int(point / weight) % 64) }

function utf8(point) {
    if (point < 128)
        return sprintf("%c", point ? point : 32)
    if (point < 2048)
        return sprintf("%c", 192 + int(point / 64)) trailing(point, 1)
    if (point < 65536)
        return sprintf("%c", 224 + int(point / 4096)) trailing(point, 64) trailing(point, 1)
    return sprintf("%c", 240 + int(point / 262144)) trailing(point, 4096) trailing(point, 64) \
        trailing(point, 1)
}

# With `all`, also undoes the escapes that JSON needs.
function unescape(text, all,    parts, count, i, out, part, point, known) {
    count = split(text, parts, /\\/)
    out = parts[1]
    for (i = 2; i <= count; i++) {
        part = parts[i]
        point = part ~ /^u/ ? hex(substr(part, 2)) : -1
        if (point >= 55296 && point < 56320) {
            part = parts[++i]
            point = 65536 + (point - 55296) * 1024 + hex(substr(part, 2)) - 56320
        }
        if (part == "")
            out = out (all ? "\\" : "\\\\") parts[++i]
        else if (point >= (all ? 0 : 127))
            out = out utf8(point) substr(part, 6)
        else if (!all)
            out = out "\\" part
        else if ((known = index("bfnrt", substr(part, 1, 1))) > 0)
            out = out substr("\b\f\n\r\t", known, 1) substr(part, 2)
        else
            out = out part
    }
    return out
}

/^[{]"value":/ {
    print unescape(substr($0, 10, length($0) - 10), 0)
    exit 0
}

{
    match($0, /"code":"[a-z_]*"/)
    code = substr($0, RSTART + 8, RLENGTH - 9)
    sub(/,"code":"[a-z_]*"/, "")
    text = substr($0, index($0, "\"refusal\":\"") + 11)
    print "host_tools: " code ": " unescape(substr(text, 1, length(text) - 2), 1) | "cat >&2"
    close("cat >&2")
    exit 1
}
