"""usage: client.py ADDRESS:PORT [SIZE]

Sends random bytes, closes its sending half, and fails unless the same bytes come back.
"""

import os
import socket
import sys

host, port = sys.argv[1].rsplit(":", 1)
sent = os.urandom(int(sys.argv[2]) if len(sys.argv) > 2 else 100)
with socket.create_connection((host, int(port)), timeout=60) as connection:
    connection.sendall(sent)
    connection.shutdown(socket.SHUT_WR)
    sys.exit(connection.makefile("rb").read() != sent)
