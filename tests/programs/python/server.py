"""server.py SECONDS: an HTTP server on loopback, and a child that keeps it busy."""
import http.client
import http.server
import json
import os
import sys
import time


class Shop(http.server.BaseHTTPRequestHandler):
    def answer(self, rows):
        text = json.dumps(rows[:3]).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self):
        self.answer([str(each * each) for each in range(20_000)])

    def do_POST(self):
        self.answer(sorted(range(20_000), key=lambda each: each % 977))

    def log_message(self, *_):
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Shop)
end = time.monotonic() + float(sys.argv[1])
if not os.fork():
    while time.monotonic() < end:
        for method in "GET", "POST":
            connection = http.client.HTTPConnection(*server.server_address)
            connection.request(method, "/")
            connection.getresponse().read()
    os.kill(os.getppid(), 2)
    os._exit(0)
print(os.getpid(), flush=True)
try:
    server.serve_forever()
except KeyboardInterrupt:
    os.wait()
