"""A full disk or a kill, partway through each kind of file that we write."""

from robustness.programs import run_program

PROGRAM = """
    import os, resource, signal
    from pathlib import Path
    import pyarrow.csv, pyarrow.parquet
    from click.testing import CliRunner
    import pgmkit as pk
    from pgmkit.cli import main

    def command(line):
        def run(name):
            result = CliRunner().invoke(main, [*line.split(), name], catch_exceptions=False)
            assert result.exit_code == 0 or f"{name}: File too large" in result.stderr
            if result.exit_code:
                raise OSError(0, "", name)
        return run

    net = pk.examples.asia()
    rows = net.sample(100)
    net.save("asia.json")
    pyarrow.csv.write_csv(rows.to_arrow(), "rows.csv")
    writers = {
        **dict.fromkeys(["a.json", "a.json.gz", "a.bif", "a.xdsl", "a.dot"], net.save),
        "a.jkl": pk.ScoreCache(rows).save,
        "checkpoint": lambda name: pk.bootstrap(rows, replicates=2 + os.path.exists(name),
                                                checkpoint=name),
        **dict.fromkeys(["a.csv", "a.tsv.gz", "a.parquet"], command("sample asia.json -n 3000 -o")),
        "predicted.csv": command("predict asia.json rows.csv lung -o"),
        "learned.json": command("learn rows.csv -o"),
        "arcs.csv": command("bootstrap rows.csv --replicates 2 -o"),
        "a.net": command("convert asia.json"),
    }

    def cut_short(name, size, on_signal):
        if os.fork() == 0:
            signal.signal(signal.SIGXFSZ, on_signal)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            try:
                writers[name](name)
            except OSError as error:
                os._exit(0 if error.filename == name else 2)
            os._exit(3)
        return os.waitstatus_to_exitcode(os.wait()[1])

    for name, write in writers.items():
        write(name)
        old, files = Path(name).read_bytes(), set(os.listdir())
        assert cut_short(name, len(old) // 2, signal.SIG_IGN) == 0, name
        assert set(os.listdir()) == files, name
        assert cut_short(name, len(old) // 2, signal.SIG_DFL) == -signal.SIGXFSZ, name
        assert Path(name).read_bytes() == old, name
    print("whole")
"""


def test_the_old_file_stays_whole(tmp_path):
    assert run_program(tmp_path, PROGRAM) == "whole\n"
