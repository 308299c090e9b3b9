"""A reverse proxy that serves one path of a host, and answers 404 for the rest."""

import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    def __init__(self, path, upstream_port, strips):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.path, self.upstream_port, self.strips = path, upstream_port, strips
        self.url = f"http://127.0.0.1:{self.server_port}{path}"
        self.outside = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy = self.server
        if not self.path.startswith(f"{proxy.path}/"):
            proxy.outside.append(self.path)
            self.send_error(404)
            return
        upstream = HTTPConnection("127.0.0.1", proxy.upstream_port, timeout=60)
        path = self.path.removeprefix(proxy.path) if proxy.strips else self.path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        upstream.request(self.command, path, body, dict(self.headers))
        answer = upstream.getresponse()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.read())
        upstream.close()

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
