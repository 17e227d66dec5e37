"""`kymo run` stands between a program and its parent, and neither notices."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from signal import SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2

import pytest

from process.helpers import (
    KYMO_RUN,
    PROGRAMS,
    build,
    files,
    numbered,
    only_line,
    run_traced,
    started,
    state,
    summary,
    told,
    wait_until,
)
from support.database import databases
from support.harness import KYMO, PREFIX, TIMEOUT, environment, kymo, mpirun, run

# Signals are delivered lowest first, so this one comes after all that were sent before it.
LAST = signal.SIGRTMAX


@pytest.mark.parametrize("status", [0, 1, 127, 255])
def test_streams_and_status_are_the_programs(status):
    done = run_traced("sh", "-c", f"cat; echo error >&2; exit {status}", input="text", stdin=None, status=status)
    assert (done.stdout, done.stderr) == ("text", "error\n")


def test_arguments_pass_untouched():
    words = ["", "-o", "--", "a b", os.fsdecode(b"\xff")]
    done = kymo("run", "-o", "trace", "printf", "[%s]", *words, errors="surrogateescape")
    assert done.stdout == "".join(f"[{word}]" for word in words)


@pytest.mark.parametrize("fatal", [SIGTERM, SIGKILL, SIGPIPE, SIGQUIT, signal.SIGSEGV, signal.SIGXFSZ])
def test_kymo_dies_of_the_programs_signal(fatal):
    # A shell's background job, which this test may be part of, ignores SIGQUIT.
    program = ["env", "--default-signal", "sh", "-c", f"ulimit -c 0; kill -{fatal} $$"]
    assert run_traced(*program, status=-fatal).stderr == ""
    assert summary() == (False, 1, 0, 0)


def test_a_program_that_cant_be_started_gives_a_shells_status_and_no_trace():
    Path("text").touch()
    assert "can't run missing: No such file" in only_line(run_traced("missing", status=127))
    assert "can't run ./text: Permission denied" in only_line(run_traced("./text", status=126))
    assert not Path("trace").exists()


def test_wrong_settings_stop_it_before_the_program_starts():
    assert "`wait` or `drop`" in kymo("run", "--on-full", "panic", "touch", "ran", status=2).stderr
    assert "KYMO_MAX_SIZE" in only_line(kymo("run", "touch", "ran", env={"KYMO_MAX_SIZE": "big"}, status=2))
    kymo("run", status=2)
    assert list(Path().iterdir()) == []


def test_flags_beat_the_environment_and_the_preload_is_added_to():
    variables = {"KYMO_OUTPUT": "other", "KYMO_MAX_SIZE": "big", "LD_PRELOAD": "libm.so.6"}
    shown = ["printenv", "KYMO_OUTPUT", "KYMO_MAX_SIZE", "LD_PRELOAD"]
    output, size, preload = kymo("run", "-o", "trace", "--max-size=1KiB", *shown, env=variables).stdout.splitlines()
    assert (output, size) == (str(Path("trace").resolve()), "1024")
    names = [
        "libkymo.so.0",
        *(f"libkymo-{probe}.so" for probe in ["mpi", "openmp", "sampling", "process"]),
        "libm.so.6",
    ]
    assert [Path(library).name for library in preload.split(":")] == names


def test_the_name_of_a_new_directory_is_told():
    done = kymo("run", build("counts"), 10, status=7)
    [trace] = Path().glob("kymo-counts-*")
    assert only_line(done) == f"kymo: the trace is in {trace}\n"


def test_a_directory_that_cant_be_written_costs_one_line_in_all():
    program = build("counts")
    done = kymo("run", "-o", "/dev/null/trace", "sh", "-c", f"{program} 1; {program} 1", status=7)
    assert done.stdout == "result\nresult\n"
    assert "can't write to /dev/null/trace" in only_line(done)


@pytest.mark.parametrize("unusual", [False, True])
def test_the_program_inherits_what_kymo_did(unusual):
    def prepare():
        if unusual:
            signal.pthread_sigmask(signal.SIG_BLOCK, [SIGUSR1, SIGTERM])
            for ignored in (SIGPIPE, SIGCHLD, SIGHUP, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_IGN)
            os.close(0)

    program = build("reports_inheritance", link=None)
    with open(program) as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()]}
        expected = run(program, **options).stdout
        assert f"has {extra.fileno()}\n" in expected and (f"ignores {SIGPIPE}\n" in expected) == unusual
        assert run_traced(program, **options).stdout == expected


def signals_until_last(process):
    process.send_signal(LAST)
    return [int(line) for line in iter(process.stdout.readline, f"{LAST}\n")]


def test_signals_are_forwarded():
    with started(*KYMO_RUN, build("reports_signals", link=None)) as process:
        for forwarded in (SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, signal.SIGALRM, signal.SIGWINCH):
            process.send_signal(forwarded)
            assert signals_until_last(process) == [forwarded]
        process.terminate()
        assert process.wait(TIMEOUT) == -SIGTERM


@pytest.mark.parametrize("arguments", [[], ["leave the group"]])
def test_a_signal_to_the_whole_group_arrives_once(arguments):
    with started(*KYMO_RUN, build("reports_signals", link=None), *arguments) as process:
        # Once this has come through, kymo is ready too.
        assert signals_until_last(process) == []
        # Unlike others, a real-time signal is never merged with a second one.
        os.killpg(process.pid, signal.SIGRTMIN)
        assert signals_until_last(process) == [signal.SIGRTMIN]


def test_ctrl_c_arrives_once():
    terminal, far_end = pty.openpty()
    command = ["setsid", "--ctty", *KYMO_RUN, build("reports_signals", link=None)]
    with started(*command, stdin=far_end, process_group=None) as process:
        assert signals_until_last(process) == []
        # While kymo is stopped the program takes the first, so that a second could not merge with it.
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state(process.pid) == "T")
        os.write(terminal, b"\x03")
        assert process.stdout.readline() == f"{SIGINT}\n"
        process.send_signal(SIGCONT)
        assert signals_until_last(process) == [SIGCONT]
    os.close(terminal)
    os.close(far_end)


def test_kymo_stops_and_continues_with_the_program():
    with started(*KYMO_RUN, build("reports_signals", link=None)) as process:
        for _ in range(2):
            os.killpg(process.pid, SIGTSTP)
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED).si_status == SIGTSTP
            os.killpg(process.pid, SIGCONT)
            assert set(signals_until_last(process)) == {SIGCONT}


def test_killing_kymo_kills_the_program_and_keeps_its_events():
    with started(*KYMO_RUN, build("waits"), 10) as process:
        process.kill()
        wait_until(lambda: state(databases()[0].header["owner"]["pid"]) in "ZX")
    assert summary() == (False, 1, 12, 0)


def test_a_descendant_that_lives_on_keeps_its_rings():
    script = f"exec 3<&0; mkfifo line; {build('waits')} 10 <&3 >line & exec 4<line; head -1 <&4; cat <&4 &"
    with started(*KYMO_RUN, "sh", "-c", script) as process:
        assert process.wait(TIMEOUT) == 0
        assert files() == [".kymo", ".ring"]
        process.stdin.close()
        assert process.stdout.read() == "result\n"
    assert summary() == (True, 1, 24, 0)


def test_a_program_without_calls_leaves_a_complete_trace_that_says_so():
    assert run_traced("true").stderr == ""
    assert summary() == (True, 1, 0, 0)
    assert "no MPI or kymo call was seen in true" in told()


def test_a_person_is_told_at_once_that_nothing_was_recorded():
    terminal, far_end = pty.openpty()
    subprocess.run([*KYMO_RUN, "true"], stderr=far_end, env=environment(), check=True)
    assert b"no MPI or kymo call was seen" in os.read(terminal, 1000)
    os.close(terminal)
    os.close(far_end)


def test_a_static_program_is_named_as_the_cause():
    done = run_traced(build("reports_inheritance", "-static", link=None))
    assert "is statically linked" in only_line(done)
    assert "is statically linked" in told()


def test_a_setuid_program_is_named_as_the_cause():
    if os.getuid() == 0:
        program = shutil.copy("/bin/true", "./privileged")
        os.chown(program, 1, 1)
        os.chmod(program, 0o4755)
    else:
        program = "mount"
    assert "is setuid or setgid" in only_line(run_traced(program, "--version"))


def test_a_32_bit_program_is_named_as_the_cause():
    run("cc", "-m32", "-nostdlib", "-static", PROGRAMS / "thirty_two_bit.s", "-o", "program")
    # Not every kernel runs such programs.
    try:
        status = run("./program", status=None).returncode
    except OSError:
        assert run_traced("./program", status=None).returncode != 0
    else:
        assert "is a 32-bit program" in only_line(run_traced("./program", status=status))


@pytest.mark.parametrize("own_list", [[], ["--mca", "mca_base_env_list", "OWN=1"]], ids=["-x", "list"])
def test_open_mpi_passes_the_preload_to_other_nodes(own_list):
    # In place of ssh, this starts the other node's daemon here, with a fresh environment.
    kept = " ".join(f'{name}="${name}"' for name in ("PATH", "HOME"))
    Path("agent").write_text(f'#!/bin/sh\nshift\ntouch {Path.cwd()}/asked\nexec env -i {kept} sh -c "$*"\n')
    Path("agent").chmod(0o755)
    remote = ["--mca", "plm_rsh_agent", Path("agent").resolve(), "--mca", "oob_tcp_if_include", "lo"]
    shown = ["--host", "127.0.0.2:2", "-np", 1, "printenv", "LD_PRELOAD", "KYMO_OUTPUT"]
    done = run_traced("mpirun.openmpi", *remote, *own_list, *shown, ":", *shown)
    assert Path("asked").exists()
    assert done.stdout.count(f"{PREFIX}/lib/libkymo.so.0") == done.stdout.count(str(Path("trace").resolve())) == 2


def test_every_program_of_one_mpirun_is_recorded():
    program = build("ranks", compiler="mpicc.openmpi")
    run_traced(*mpirun(1), program, ":", "-np", 1, KYMO, "run", program)
    assert sorted(numbered()["rank"]) == [0, 1]
    assert files() == [".kymo", ".kymo"]


def test_hdf5_is_not_loaded():
    done = run_traced(sys.executable, "-c", "import os; print(open(f'/proc/{os.getppid()}/maps').read())")
    assert "libc.so" in done.stdout and "hdf5" not in done.stdout.replace(str(Path.cwd()), "")
