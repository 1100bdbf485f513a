"""Opens and changes snapshots whatever their format."""

import json
from dataclasses import replace

from equiv import snapshot
from equiv.model import Form
from equiv.snapshot.checksums import iter_checksums


def open_snapshot(path):
    return snapshot.read(str(path), path.read_bytes())


def edit(path, change):
    """Changes the JSON, and leaves the checksums as they were."""
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def mend_checksums(document):
    for holder, checksum in iter_checksums(document):
        holder["checksum"] = checksum


def write_disguised(path, disguised):
    """With other hashes, so that only the stored forms can prove its images equal to a build's."""
    build, forms = open_snapshot(path)
    changed = {}

    def disguise(image):
        form = forms[image.identity]
        if isinstance(form, Form):
            image = replace(image, content=image.content[::-1])
        changed[image.identity] = form
        return image

    containers = tuple(replace(each, images=tuple(map(disguise, each.images))) for each in build.containers)
    disguised.write_bytes(snapshot.write(replace(build, containers=containers), changed))
    return disguised
