"""Connects to the hardening suite's listener, for a guest that has neither bash nor nc."""

import socket
import sys

socket.create_connection(("127.0.0.1", int(sys.argv[1])), timeout=10).close()
