"""Two hosts on one wire, with no route elsewhere. Start it in new network and mount namespaces.

This process is the host that tuckbox runs on, and its name server is on loopback. Its child is the
far host, which has a public and a private address in each family. On both, HTTP answers on ports 80
and 8000, and UDP on 7, with the name of the host. The name server drops the first
query of each type for lossy.test, and all for dead.test. The file "ready" appears when all is up.
"""

import os
import socket
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NAMES = {
    "far.test": ["203.0.113.2"],
    "far6.test": ["2001:db8::2"],
    "lan.test": ["10.9.0.2"],
    "own.test": ["203.0.113.1"],
    "loop.test": ["127.0.0.1"],
    "lossy.test": ["203.0.113.2"],
    "mixed.test": ["127.0.0.1", "203.0.113.2"],
}
UDP_SOCKETS = {}
ASKED = set()


def ip(script):
    subprocess.run(["ip", "-batch", "-"], input=script, text=True, check=True)


def configure(device, n):
    ip(f"""link set lo up
        address add 203.0.113.{n}/24 dev {device}
        address add 10.9.0.{n}/24 dev {device}
        address add 2001:db8::{n}/64 dev {device} nodad
        address add fd09::{n}/64 dev {device} nodad
        address add fe80::9:{n}/64 dev {device} nodad
        link set {device} up""")


class Web(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if self.path.startswith("/new-address"):
            ip("address add 203.0.113.99/24 dev near")
        self.answer(self.server.name.encode())

    def do_POST(self):
        self.answer(self.rfile.read(int(self.headers["Content-Length"])))

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 512
    server_bind = socketserver.TCPServer.server_bind  # without a lookup of its own name


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def serve_udp(address, answer):
    def loop(sock):
        while True:
            data, sender = sock.recvfrom(2048)
            if data == b"unasked":  # the private address speaks first
                UDP_SOCKETS["10.9.0.2"].sendto(b"private", sender)
            if reply := answer(data):
                sock.sendto(reply, sender)

    sock = socket.socket(
        socket.AF_INET6 if ":" in address[0] else socket.AF_INET, socket.SOCK_DGRAM
    )
    sock.bind(address)
    UDP_SOCKETS[address[0]] = sock
    start(loop, sock)


def serve(name, n):
    for port in 80, 8000:
        server = WebServer(("::", port), Web)
        server.name = name
        start(server.serve_forever)
    for address in f"203.0.113.{n}", f"10.9.0.{n}", f"2001:db8::{n}", f"fd09::{n}":
        serve_udp((address, 7), lambda _: name.encode())


def resolve(query):
    labels, end = [], 12
    while query[end]:
        labels.append(query[end + 1 : end + 1 + query[end]].decode())
        end += 1 + query[end]
    name, kind = ".".join(labels), query[end + 1 : end + 3]
    with open("queries", "a") as log:
        print(name, file=log)
    first = (name, kind) not in ASKED
    ASKED.add((name, kind))
    if name.startswith("dead.") or (name == "lossy.test" and first):
        return None
    known = NAMES.get("far.test" if name.endswith(".far.test") else name)
    family = socket.AF_INET if kind == b"\0\1" else socket.AF_INET6
    found = [socket.inet_pton(family, a) for a in known or [] if (":" in a) == (kind != b"\0\1")]
    head = query[:2] + bytes([0x81, 0x80 if known else 0x83, 0, 1, 0, len(found), 0, 0, 0, 0])
    records = (b"\xc0\x0c" + kind + bytes([0, 1, 0, 0, 0, 0, 0, len(a)]) + a for a in found)
    return head + query[12 : end + 5] + b"".join(records)


def far_host():
    ip(f"link add far type veth peer name near netns {os.getppid()}")
    configure("far", 2)
    serve("far", 2)
    print(flush=True)
    sys.stdin.read()


def near_host():
    command = ["unshare", "--net", sys.executable, __file__, "far"]
    far = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    far.stdout.readline()
    configure("near", 1)
    Path("resolv.conf").write_text(
        "search far.test\nnameserver 127.0.0.1\noptions timeout:1 attempts:3\n"
    )
    Path("resolv.conf").chmod(0o644)
    subprocess.run(["mount", "--no-mtab", "--bind", "resolv.conf", "/etc/resolv.conf"], check=True)
    serve("near", 1)
    serve_udp(("127.0.0.1", 53), resolve)
    Path("ready").touch()
    far.wait()


far_host() if sys.argv[1:] else near_host()
