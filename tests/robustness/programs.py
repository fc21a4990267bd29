"""Running a small program in a Python of its own."""

import subprocess
import sys
import textwrap


def run_program(folder, text, *arguments):
    """Its output. It must end cleanly, and say nothing on standard error."""
    program = folder / "program.py"
    program.write_text(textwrap.dedent(text))
    command = [sys.executable, "-W", "ignore", program, *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=folder)
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stderr
    return ended.stdout
