"""index.py PORT GEMS [CERTIFICATE]: small indexes for pip, npm, gem and Go, on loopback.

Everything below /private/ is the same, but wants the password or the token. GEMS is a directory
from make-gems.rb. Each request is logged to the file "requests".
"""

import base64
import hashlib
import io
import json
import ssl
import sys
import tarfile
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = int(sys.argv[1])
CREDENTIALS = "Basic " + base64.b64encode(b"me:s3cr3t").decode(), "Bearer s3cr3t"
FILES = {}
REDIRECTS = {
    "/pip/local/": "file:///etc/passwd",
    "/pip/circle/": "/pip/circle/",
    "/pip/abroad/": f"http://localhost:{PORT}/private/pip/base/",
}


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def tarred(top, files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


def add_link(project, name, data, place="../../files/"):
    FILES[f"/files/{name}"] = data
    link = f'<a href="{place}{name}#sha256={hashlib.sha256(data).hexdigest()}">{name}</a>'
    FILES[f"/pip/{project}/"] = FILES.get(f"/pip/{project}/", b"") + link.encode()


def wheel_files(name, version, code, requires=""):
    info = f"{name}-{version}.dist-info"
    return {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{info}/RECORD": "",
    }


def add_wheel(name, version, code, requires="", **link):
    data = zipped(wheel_files(name, version, code, requires))
    add_link(name, f"{name}-{version}-py3-none-any.whl", data, **link)


def add_npm(name, version, code, **fields):
    manifest = {"name": name, "version": version, **fields}
    path = f"/npm/{name}/-/{version}.tgz"
    FILES[path] = tarred("package", {"package.json": json.dumps(manifest), "index.js": code})
    page = json.loads(FILES.get(f"/npm/{name}", '{"versions": {}}'))
    page["versions"][version] = {**manifest, "dist": {"tarball": "BASE" + path}}
    page.update({"name": name, "dist-tags": {"latest": version}})
    FILES[f"/npm/{name}"] = json.dumps(page, separators=(" , ", " : ")).encode()


def add_module(name, version, code, requires=""):
    base, module = f"/go/{name}/@v/", f"module {name}\n\ngo 1.21\n{requires}"
    FILES[base + "list"] = FILES.get(base + "list", b"") + f"{version}\n".encode()
    FILES[base + version + ".info"] = json.dumps({"Version": version}).encode()
    FILES[base + version + ".mod"] = module.encode()
    files = {"go.mod": module, **code}
    FILES[base + version + ".zip"] = zipped({f"{name}@{version}/{k}": v for k, v in files.items()})


add_wheel("base", "1.0", "NAME = 'base'")
for version in "1.0", "2.0":
    code = f"import base\ndef main(): print('greet {version} on', base.NAME)"
    add_wheel("greet", version, code, "Requires-Dist: base\n")
add_wheel("odd", "1.0", "NAME = 'odd'")
FILES["/pip/odd/"] = (
    b"<BASE href=//me:s3cr3t@127.0.0.1:%d/private/files/>"
    b"<A HREF = odd&#45;1.0&#x2d;py3-none-any.whl>odd</A>" % PORT
)
add_wheel("large", "1.0", "#" * (20 << 20))
add_wheel("elsewhere", "1.0", "", place=f"http://127.0.0.2:{PORT}/files/")
add_link(
    "curious",
    "curious-1.0.tar.gz",
    tarred(
        "curious-1.0",
        {
            "pyproject.toml": "[build-system]\nrequires=[]\nbuild-backend='b'\nbackend-path=['.']",
            "b.py": (Path(__file__).parent / "curious.py").read_text(),
            "wheel.json": json.dumps(wheel_files("curious", "1.0", "")),
        },
    ),
)
for version in "1.0.0", "2.0.0":
    code = f"#!/usr/bin/env node\nconsole.log('greet {version}', require('@corp/base'))"
    add_npm("greet", version, code, bin="index.js", dependencies={"@corp/base": "1"})
install = {"install": "echo \"module.exports = 'built'\" >index.js"}
add_npm("@corp/base", "1.0.0", "", scripts=install)
add_module("index.test/base", "v1.0.0", {"a.go": 'package base\nconst Name = "base"'})
for version in "v1.0.0", "v1.1.0":
    sub = 'package sub\nimport "index.test/base"\nconst On = base.Name'
    code = {"a.go": f'package greet\nconst Version = "{version}"', "sub/a.go": sub}
    add_module("index.test/greet", version, code, "require index.test/base v1.0.0\n")
for file in Path(sys.argv[2]).rglob("*"):
    if file.is_file():
        FILES[f"/gem/{file.relative_to(sys.argv[2])}"] = file.read_bytes()


class Index(BaseHTTPRequestHandler):
    def do_GET(self):
        with open("requests", "a") as log:
            headers = self.headers["Host"], self.headers["Authorization"]
            print(self.command, self.path, *headers, file=log)
        path = self.path.removeprefix("/private").replace("%2f", "/")
        prefix = "/private" if self.path.startswith("/private") else ""
        body = FILES.get(path, b"")
        if path == "/pip/slow/":
            time.sleep(300)
        if prefix and self.headers["Authorization"] not in CREDENTIALS:
            self.send_response(401)
            body = b""
        elif path.startswith("/moved/") or path in REDIRECTS:
            self.send_response(302)
            self.send_header("Location", REDIRECTS.get(path, path.removeprefix("/moved")))
        else:
            self.send_response(200 if path in FILES else 404)
        if path.startswith("/pip/"):
            self.send_header("Content-Type", "text/html")
        elif body.startswith(b"{"):
            if path != "/npm/greet":  # as a server of static files would
                self.send_header("Content-Type", "application/json")
            body = body.replace(b"BASE", f"http://127.0.0.1:{PORT}{prefix}".encode())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_PUT = do_GET

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", PORT), Index)
if sys.argv[3:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[3])
    server.socket = context.wrap_socket(server.socket, server_side=True)
Path(f"ready-{PORT}").touch()
server.serve_forever()
