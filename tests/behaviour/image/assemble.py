"""Assembles layers and container images for the tests, without any of tuckbox's code.

    assemble.py layer OUT ENTRY...
    assemble.py oci|saved OUT [--config JSON] [--arch ARCH,...] [--tag NAME]... LAYER...

For oci, --label adds a file /platform with the architecture and the tag, --flat lists the platforms
in index.json itself, and --sbom adds referrers.

An entry is KIND:PATH[=VALUE]: f a file and its text, x the same with setuid, z a file of VALUE
zeros, d a directory, l a symbolic link, h a hard link, c a character device, p a FIFO.
`busybox` stands for a small system that is laid out as Alpine is.
"""

import argparse
import gzip
import hashlib
import io
import json
import shutil
import sys
import tarfile
from pathlib import Path

TYPES = {
    "d": tarfile.DIRTYPE,
    "l": tarfile.SYMTYPE,
    "h": tarfile.LNKTYPE,
    "c": tarfile.CHRTYPE,
    "p": tarfile.FIFOTYPE,
}
APPLETS = "sh cat ls stat id env find sort readlink test echo sleep".split()
OCI = "application/vnd.oci.image."


def add(tar, kind, path, value=b""):
    info = tarfile.TarInfo(path)
    info.type = TYPES.get(kind, tarfile.REGTYPE)
    info.mode = 0o4755 if kind == "x" else 0o755
    info.mtime = 1700000000
    info.uid = info.gid = 4242
    if kind == "z":
        info.size = int(value)
        with open("/dev/zero", "rb") as zeros:
            tar.addfile(info, zeros)
    elif kind in "fx":
        info.size = len(value)
        tar.addfile(info, io.BytesIO(value))
    else:
        info.linkname = value.decode()
        tar.addfile(info)


def add_busybox(tar):
    add(tar, "f", "bin/busybox", Path(shutil.which("busybox")).read_bytes())
    for applet in APPLETS:
        add(tar, "l", f"bin/{applet}", b"/bin/busybox")
    add(tar, "f", "etc/passwd", b"root:x:0:0::/root:/bin/sh\nguest:x:405:100::/:/bin/sh\n")
    add(tar, "d", "run")
    add(tar, "l", "var/run", b"/run")


def layer(out, entries):
    with tarfile.open(out, "w:gz" if out.endswith("gz") else "w") as tar:
        for entry in entries:
            if entry == "busybox":
                add_busybox(tar)
            else:
                path, _, value = entry[2:].partition("=")
                add(tar, entry[0], path, value.encode())


def digest(data):
    return hashlib.sha256(data).hexdigest()


def encode(value):
    return json.dumps(value).encode()


def platform(arch: str) -> dict[str, str]:
    return dict(zip(["os", "architecture", "variant"], ["linux", *arch.split("/")], strict=False))


def label(text: str) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        add(tar, "f", "platform", text.encode())
    return data.getvalue()


def configuration(args, arch, layers):
    return encode(
        {
            **platform(arch),
            "created": "2024-01-02T03:04:05.678Z",
            "config": json.loads(args.config),
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest(x)}" for x in layers]},
        }
    )


def oci(args, layers):
    blobs = Path(args.out, "blobs/sha256")
    blobs.mkdir(parents=True)

    def put(kind, data, **more):
        (blobs / digest(data)).write_bytes(data)
        sha = f"sha256:{digest(data)}"
        return {"mediaType": OCI + kind, "digest": sha, "size": len(data), **more}

    def manifest(arch, tag):
        own = [*layers, label(f"{arch} {tag}")] if args.label else layers
        body = {
            "schemaVersion": 2,
            "mediaType": OCI + "manifest.v1+json",
            "config": put("config.v1+json", configuration(args, arch, own)),
            "layers": [put("layer.v1.tar+gzip", gzip.compress(x, 1, mtime=0)) for x in own],
        }
        return put("manifest.v1+json", encode(body), platform=platform(arch))

    def referrers(subject):
        """As oras attaches an SBOM, and as cosign does."""
        spdx = {**put("", b'{"spdxVersion": "SPDX-2.3"}'), "mediaType": "application/spdx+json"}
        empty = {**put("", b"{}"), "mediaType": "application/vnd.oci.empty.v1+json"}
        bodies = [
            {"config": empty, "artifactType": spdx["mediaType"], "subject": subject},
            {"config": put("config.v1+json", b"{}")},
        ]
        return [put("manifest.v1+json", encode({**x, "layers": [spdx]})) for x in bodies]

    listed = []
    for tag in args.tag or ["latest"]:
        images = [manifest(arch, tag) for arch in args.arch.split(",")]
        if not args.flat:
            inner = {"schemaVersion": 2, "mediaType": OCI + "index.v1+json", "manifests": images}
            images = [put("index.v1+json", encode(inner))]
        listed += referrers(images[0]) if args.sbom else []
        listed += [{**x, "annotations": {"org.opencontainers.image.ref.name": tag}} for x in images]
    Path(args.out, "index.json").write_bytes(encode({"schemaVersion": 2, "manifests": listed}))
    Path(args.out, "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')


def saved(args, layers):
    config = configuration(args, args.arch, layers)
    paths = [f"{number}/layer.tar" for number in range(len(layers))]
    manifest = [{"Config": f"{digest(config)}.json", "RepoTags": args.tag, "Layers": paths}]
    with tarfile.open(args.out, "w") as tar:
        for path, data in zip(paths, layers, strict=True):
            add(tar, "f", path, data)
        add(tar, "f", manifest[0]["Config"], config)
        add(tar, "f", "manifest.json", encode(manifest))


def main():
    if sys.argv[1] == "layer":
        layer(sys.argv[2], sys.argv[3:])
        return
    parser = argparse.ArgumentParser()
    parser.add_argument("form", choices=["oci", "saved"])
    parser.add_argument("out")
    parser.add_argument("layers", nargs="+")
    parser.add_argument("--config", default="{}")
    parser.add_argument("--arch", required=True)
    parser.add_argument("--tag", action="append")
    for switch in "--label", "--flat", "--sbom":
        parser.add_argument(switch, action="store_true")
    args = parser.parse_intermixed_args()
    layers = [Path(path).read_bytes() for path in args.layers]
    (oci if args.form == "oci" else saved)(args, layers)


main()
