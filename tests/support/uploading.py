"""tus, through Django's test client."""

from base64 import b64encode

BYTES = "application/offset+octet-stream"


def create(client, size, slug="cup", query="", body=b"", headers=None, **metadata):
    about = ",".join(f"{key} {b64encode(own.encode()).decode()}" for key, own in metadata.items())
    given = {"Tus-Resumable": "1.0.0", "Upload-Length": str(size), "Upload-Metadata": about}
    url = f"/api/v1/challenges/{slug}/uploads{query}"
    return client.generic("POST", url, body, BYTES, headers=given | (headers or {}))


def patch(client, url, offset, body, kind=BYTES):
    return client.generic("PATCH", url, body, kind, headers={"Upload-Offset": str(offset)})


def send_whole(client, path, slug="cup", query="", **metadata):
    return create(client, path.stat().st_size, slug, query, path.read_bytes(), **metadata)
