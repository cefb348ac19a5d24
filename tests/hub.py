"""A local stand-in for the model hub, as far as its client needs one. It also answers as an HTTP proxy."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "1" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = {}
        """By name: a folder, or the status to refuse with."""
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        owner, name, *rest = unquote(urlsplit(self.path).path).removeprefix("/api/models").strip("/").split("/")
        folder = self.server.models.get(f"{owner}/{name}", 404)
        if isinstance(folder, int):
            return self.answer(folder, b"")
        if rest[:1] == ["resolve"]:
            path = folder.joinpath(*rest[2:])
            return self.answer(200, path.read_bytes()) if path.exists() else self.answer(404, b"")
        files = [
            {"type": "file", "path": path.relative_to(folder).as_posix(), "size": path.stat().st_size, "oid": COMMIT}
            for path in folder.rglob("*.*")
        ]
        listing = files if rest[:1] == ["tree"] else {"id": f"{owner}/{name}", "sha": COMMIT}
        return self.answer(200, json.dumps(listing).encode())

    do_HEAD = do_GET

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
