"""Calls after a fork, in a spawned process, and on threads that outlive the main one."""

from robustness.programs import run_program


def test_children_get_the_parents_answers(tmp_path):
    program = """
        import contextlib, io, multiprocessing, signal
        import pgmkit as pk
        from pgmkit.base import progress
        from pgmkit.base.context import Context

        def work(net):
            signal.alarm(60)
            progress._QUIET_SECONDS = 0
            with contextlib.redirect_stderr(io.StringIO()), Context.checked(progress=True) as call:
                call.report(None, 0.5)
            rows = pk.Dataset("rows.csv")
            return (
                pk.learn(rows, "tabu", threads=2).dag.arcs,
                dict(pk.Dataset("rows.parquet").states),
                net.marginals(rows, method="junction_tree", threads=2)["lung"].tolist(),
                pk.bootstrap(rows, replicates=3, threads=2).probability("smoke", "lung"),
            )

        if __name__ == "__main__":
            rows = pk.examples.asia().sample(300).to_arrow()
            import pyarrow.csv, pyarrow.parquet
            pyarrow.csv.write_csv(rows, "rows.csv")
            pyarrow.parquet.write_table(rows, "rows.parquet")
            net = pk.examples.asia()
            expected = work(net)
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply_async(work, [net]).get(60) == expected)
    """
    assert run_program(tmp_path, program).split() == ["True"] * 3


def test_a_fork_while_another_thread_builds_what_a_model_keeps(tmp_path):
    program = """
        import os, signal, threading
        import pgmkit as pk
        from pgmkit._core import exact
        from pgmkit.models import base

        def stall_in(module, name):
            real, inside = getattr(module, name), threading.Event()
            setattr(module, name, lambda *_: (inside.set(), threading.Event().wait()))
            net = pk.examples.asia()
            ask = lambda: net.query("lung", method="junction_tree")["yes"]
            threading.Thread(target=ask, daemon=True).start()
            inside.wait()
            setattr(module, name, real)
            if os.fork() == 0:
                signal.alarm(20)
                os._exit(abs(ask() - 0.055) > 1e-9)
            print(os.wait()[1], flush=True)

        stall_in(exact, "Plan")
        stall_in(exact, "Circuit")
        stall_in(base, "Variables")
    """
    assert run_program(tmp_path, program).split() == ["0"] * 3


def test_a_program_may_end_while_daemon_threads_are_in_calls(tmp_path):
    program = """
        import threading, time
        import pgmkit as pk

        net = pk.examples.random_network(30)
        rows = net.sample(2000)

        def busy(*_):
            return float(sum(range(20_000)) and 0)

        def repeat(call):
            while True:
                call()

        for call in (
            lambda: net.query(net.dag.nodes[3]),
            lambda: pk.search(rows, "anneal", time_limit=60, threads=2, progress=busy),
            lambda: pk.search(rows, "tabu", score=busy),
            lambda: pk.bootstrap(rows, replicates=10_000, threads=2),
        ):
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        time.sleep(0.3)
    """
    run_program(tmp_path, program)


def test_a_thread_may_go_on_after_the_main_one(tmp_path):
    program = """
        import threading
        import pgmkit as pk

        def late():
            threading.main_thread().join()
            print(len(pk.bootstrap(pk.examples.asia().sample(100), replicates=3).nodes))

        threading.Thread(target=late).start()
    """
    assert run_program(tmp_path, program) == "8\n"
