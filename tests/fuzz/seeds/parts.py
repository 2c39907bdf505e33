"""What the makers of seeds share."""
import subprocess


def parts(*pieces):
    """An input of several parts, as fuzz_next_part() takes it."""
    return b"\n--PART--\n".join(piece.encode() if isinstance(piece, str) else piece
                                for piece in pieces)


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, **options).stdout
