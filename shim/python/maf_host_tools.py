"""The name under which programs written for maf-sandbox import host_tools."""

import sys

import host_tools

sys.modules[__name__] = host_tools
