"""server.py ROUNDS plain|threads|asyncio: an HTTP server on loopback, which prints its PID, and a
child that sends it two requests a round."""
import asyncio
import http.client
import http.server
import os
import signal
import sys


def list_goods():
    return [str(each * each) for each in range(20_000)]


def take_order():
    return sorted(range(20_000), key=lambda each: each % 977)


class Shop(http.server.BaseHTTPRequestHandler):
    def answer(self, rows):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(repr(rows[:3]).encode())

    def do_GET(self):
        self.answer(list_goods())

    def do_POST(self):
        self.answer(take_order())

    def log_message(self, *_):
        pass


async def route(reader, writer):
    request = await reader.readuntil(b"\r\n\r\n")
    rows = list_goods() if request.startswith(b"GET") else take_order()
    writer.write(f"HTTP/1.0 200 OK\r\n\r\n{rows[:3]}".encode())
    writer.close()


async def serve(listener):
    await (await asyncio.start_server(route, sock=listener)).serve_forever()


def send_requests(address, rounds):
    for _ in range(rounds):
        for method in "GET", "POST":
            connection = http.client.HTTPConnection(*address)
            connection.request(method, "/")
            connection.getresponse().read()


def main(rounds, kind):
    new = http.server.ThreadingHTTPServer if kind == "threads" else http.server.HTTPServer
    server = new(("127.0.0.1", 0), Shop)
    if not os.fork():
        send_requests(server.server_address, rounds)
        return os.kill(os.getppid(), signal.SIGTERM)
    print(os.getpid(), flush=True)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(os.wait()[1]))
    asyncio.run(serve(server.socket)) if kind == "asyncio" else server.serve_forever()


main(int(sys.argv[1]), sys.argv[2])
