#!/usr/bin/python3
"""Prints the arguments of `podman run` that do what a DaemonSet does, one on each line.

A field that it does not know is an error, so that the two cannot drift apart.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Fields = dict[str, Any]

# These say where the pod runs or how the cluster watches it, and not what it may do.
FOR_THE_CLUSTER = {
    "automountServiceAccountToken",
    "enableServiceLinks",
    "name",
    "nodeSelector",
    "ports",
    "readinessProbe",
    "terminationMessagePath",
    "tolerations",
}
PROPAGATION = {"None": "rprivate", "HostToContainer": "rslave"}


def expect_no_more(*objects: Fields) -> None:
    for fields in objects:
        for name in fields.keys() - FOR_THE_CLUSTER:
            sys.exit(f"the manifest's field {name} has no translation for podman")


def security_options(context: Fields) -> Iterator[str]:
    # Unlike podman, Kubernetes filters no system calls unless it is asked to, and shows that folder.
    yield from ("--security-opt=seccomp=unconfined", "--security-opt=unmask=/sys/dev/block")
    capabilities = context.pop("capabilities", {})
    if context.pop("privileged", False):
        yield "--privileged"
    else:
        yield from (f"--cap-drop={name}" for name in capabilities.get("drop", []))
        yield from (f"--cap-add={name}" for name in capabilities.get("add", []))
    if context.pop("readOnlyRootFilesystem", False):
        yield from ("--read-only", "--read-only-tmpfs=false")
    expect_no_more(context)


def volume_option(mount: Fields, volumes: list[Fields], node: str) -> str:
    source = next(volume["hostPath"] for volume in volumes if volume["name"] == mount["name"])
    path = Path(node + source["path"])
    if source.get("type") == "DirectoryOrCreate":
        path.mkdir(mode=0o755, parents=True, exist_ok=True)
    access = "ro" if mount.pop("readOnly", False) else "rw"
    propagation = PROPAGATION[mount.pop("mountPropagation", "None")]
    option = f"--volume={path}:{mount.pop('mountPath')}:rbind,{access},{propagation}"
    expect_no_more(mount)
    return option


def cpu_shares(request: str) -> int:
    millicores = int(request[:-1]) if request.endswith("m") else float(request) * 1000
    return int(millicores * 1024 / 1000)


def arguments(pod: Fields, node: str) -> Iterator[str]:
    (container,) = pod.pop("containers")
    volumes = pod.pop("volumes")
    resources = container.pop("resources")
    if pod.pop("hostPID", False):
        yield "--pid=host"
    yield f"--pull={container.pop('imagePullPolicy').lower()}"
    yield f"--cpu-shares={cpu_shares(str(resources.pop('requests')['cpu']))}"
    yield from security_options(container.pop("securityContext"))
    yield from (f"--env={each['name']}={each['value']}" for each in container.pop("env", []))
    yield from (volume_option(mount, volumes, node) for mount in container.pop("volumeMounts"))
    yield container.pop("image")
    yield from container.pop("args")
    expect_no_more(pod, container, resources)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--node", default="", help="a folder that stands for the node's root")
    options = parser.parse_args()
    documents = yaml.safe_load_all(options.manifest.read_text())
    pod = next(each for each in documents if each["kind"] == "DaemonSet")["spec"]["template"]
    print(*arguments(pod["spec"], options.node), sep="\n")


if __name__ == "__main__":
    main()
