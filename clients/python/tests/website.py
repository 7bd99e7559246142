"""A site on loopback whose pages link in cycles, and which records who fetched what."""

import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PAGES = 1000


def links(page):
    """Each page links to itself, its neighbours and two far pages, in several spellings."""
    targets = [page, page + 1, page - 1, page * 7 + 3, page * 31 + 11]
    spellings = ["?a=1&b=2", "?b=2&a=1", "?a=1&b=2#top"]
    return [f"/{target % PAGES}{spellings[i % 3]}" for i, target in enumerate(targets)]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        page = int(self.path[1:].partition("?")[0])
        self.server.record(page, self.headers["User-Agent"])
        body = "".join(f'<a href="{link}">page</a>' for link in links(page)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.workers = Counter(), Counter()
        self.workers_expected = 1
        self._changed = threading.Condition()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def url(self, page):
        return f"http://127.0.0.1:{self.server_port}/{page}?a=1&b=2"

    def record(self, page, worker):
        """Holds the first replies until every worker has asked, so that they really compete."""
        with self._changed:
            self.pages[page] += 1
            self.workers[worker] += 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: len(self.workers) >= self.workers_expected, 60)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
