"""Follows a program in QEMU one instruction at a time, through its GDB server."""
import contextlib
import re
import socket
import subprocess
import time


class Stepper:
    def __init__(self, connection):
        self.connection = connection
        self.received = b""
        self.numbers = self._register_numbers()

    def ask(self, request):
        self.connection.sendall(b"+$%s#%02x" % (request.encode(), sum(request.encode()) % 256))
        while not (packet := re.search(rb"\$([^#]*)#..", self.received)):
            more = self.connection.recv(65536)
            assert more, "the emulator has gone"
            self.received += more
        self.received = self.received[packet.end():]
        self.connection.sendall(b"+")
        return packet[1].decode()

    def _document(self, name):
        text, reply = "", "m"
        while reply[0] == "m":
            reply = self.ask(f"qXfer:features:read:{name}:{len(text):x},400")
            text += reply[1:]
        return re.sub(r'<xi:include href="(.*?)"/>', lambda found: self._document(found[1]), text)

    def _register_numbers(self):
        numbers, number = {}, -1
        for attributes in re.findall(r"<reg (.*?)>", self._document("target.xml"), re.DOTALL):
            stated = re.search(r'regnum="(\d+)"', attributes)
            number = int(stated[1]) if stated else number + 1
            numbers[re.search(r'name="(\w+)"', attributes)[1]] = number
        return numbers

    def registers(self, word_size):
        """The general registers, the program counter, mepc and CPSR, by name."""
        def number(digits):
            return int.from_bytes(bytes.fromhex(digits), "little")

        words = re.findall("." * 2 * word_size, self.ask("g"))
        values = {name: number(words[position]) for name, position in self.numbers.items()
                  if position <= self.numbers["pc"]}
        for name in {"mepc", "cpsr"} & set(self.numbers):
            values[name] = number(self.ask(f"p{self.numbers[name]:x}"))
        return values

    def memory(self, start, end):
        """In hexadecimal."""
        return "".join(self.ask(f"m{address:x},{min(end - address, 2048):x}")
                       for address in range(start, end, 2048))


@contextlib.contextmanager
def stepping(command, socket_path):
    """Runs an emulator that waits for a debugger at a unix socket."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, env={})
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            while connection.connect_ex(str(socket_path)):
                assert process.poll() is None, "the emulator did not start"
                time.sleep(0.01)
            connection.settimeout(60)
            yield Stepper(connection)
    finally:
        process.kill()
        process.wait()
