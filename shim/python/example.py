import host_tools

try:
    print(host_tools.call("TOOL"))
except host_tools.HostToolError as error:
    print(error.code, error)
