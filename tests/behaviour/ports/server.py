"""usage: server.py ADDRESS PORT [once]

Reads each connection to its end, and only then sends it all back.
"""

import socket
import sys
import threading


def echo(connection: socket.socket) -> None:
    with connection:
        connection.sendall(connection.makefile("rb").read())


family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
with socket.create_server((sys.argv[1], int(sys.argv[2])), family=family, backlog=1024) as server:
    print("listening", flush=True)
    while len(sys.argv) == 3:
        threading.Thread(target=echo, args=(server.accept()[0],)).start()
    echo(server.accept()[0])
