"""A real polkitd and fprintd for an ordinary user, in a mount namespace that shares no bus or account with the machine.

  unshare --mount polkit_machine.py serve HOME PROGRAM password|fingerprint [POLICY]
      Prints "ready", and stays.
  nsenter --mount ... polkit_machine.py run ANSWER ARGUMENT...
      Runs PROGRAM as the user. ANSWER is what the user gives the agent, pkttyagent: a password or a finger's name.
      With "absent" there is no agent. The last line of standard error says how often the user was asked.
"""
import os
import pty
import select
import shutil
import signal
import socket
import subprocess
import sys
import termios
import time

USER, UID, PASSWORD, FINGER = "walker", 61235, "open sesame", "finger-own"
ROOT = "/run/machine"
READER = f"{ROOT}/reader"
BUS = """<busconfig><type>system</type><listen>unix:path=/run/dbus/system_bus_socket</listen><auth>EXTERNAL</auth>
<policy context="default"><allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


def call(*arguments):
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(name, text):
    with open(f"{ROOT}/{name}", "w") as file:
        file.write(text)
    return f"{ROOT}/{name}"


def bind(source, target):
    os.makedirs(target, exist_ok=True) if os.path.isdir(source) else open(target, "a").close()
    call("mount", "--bind", source, target)


def wait_until(subject, condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Timed out waiting for {subject}.")
        time.sleep(0.02)


def start(name, *arguments, **environment):
    subprocess.Popen(arguments, env={"PATH": os.environ["PATH"], **environment}, stdout=sys.stderr)
    question = ["dbus-send", "--system", "--print-reply", "--dest=org.freedesktop.DBus", "/",
                "org.freedesktop.DBus.GetNameOwner", f"string:{name}"]
    wait_until(name, lambda: subprocess.run(question, capture_output=True, env={"PATH": os.environ["PATH"]}).returncode == 0)


def scan(finger):
    def is_sent():
        with socket.socket(socket.AF_UNIX) as reader:
            return reader.connect_ex(READER) == 0 and reader.sendall(f"SCAN {finger}".encode()) is None

    wait_until("the reader", is_sent)


def enroll():
    arguments = ["stdbuf", "-oL", "fprintd-enroll", USER]
    with subprocess.Popen(arguments, env={"PATH": os.environ["PATH"]}, stdout=subprocess.PIPE, text=True) as enrolling:
        for line in enrolling.stdout:
            if line.startswith("Enrolling") or "enroll-stage-passed" in line:
                scan(FINGER)
    if enrolling.returncode:
        sys.exit("The finger was not enrolled.")


def serve(home, program, method, policy=None):
    if os.readlink("/proc/self/ns/mnt") == os.readlink(f"/proc/{os.getppid()}/ns/mnt"):
        sys.exit("Run this under `unshare --mount`.")
    os.umask(0o022)
    call("mount", "-t", "tmpfs", "-o", "mode=755", "none", "/run")
    os.makedirs("/run/dbus")
    # The build and the toolchain may be in a home that the user cannot enter.
    runtime = next(line.split()[2] for line in call("ldd", program).splitlines() if "libswiftCore" in line)
    bind(os.path.dirname(runtime), f"{ROOT}/lib")
    bind(program, f"{ROOT}/program")
    with open("/etc/passwd") as accounts:
        bind(write("passwd", f"{accounts.read()}{USER}:x:{UID}:{UID}::{home}:/bin/sh\n"), "/etc/passwd")
    bind(write("shadow", f"{USER}:{call('openssl', 'passwd', '-6', PASSWORD).strip()}:19000::::::\n"), "/etc/shadow")
    for folder in ["/etc/pam.d", "/etc/polkit-1", "/usr/share/polkit-1"]:
        call("mount", "-t", "tmpfs", "-o", "mode=755", "none", folder)
    module = "pam_unix.so nodelay" if method == "password" else "pam_fprintd.so max-tries=1 timeout=60"
    with open("/etc/pam.d/polkit-1", "w") as rules:
        rules.write(f"auth required {module}\naccount required pam_permit.so\n")
    os.makedirs("/usr/share/polkit-1/actions")
    if policy:
        shutil.copyfile(policy, "/usr/share/polkit-1/actions/org.keyberth.policy")
    if method == "fingerprint":
        actions = "".join(f'<action id="net.reactivated.fprint.device.{name}"/>' for name in ["verify", "enroll", "setusername"])
        with open("/usr/share/polkit-1/actions/fprint.policy", "w") as file:
            file.write(f"<policyconfig>{actions}</policyconfig>")
    call("chown", "-R", f"{UID}:{UID}", home)

    start("org.freedesktop.DBus", "dbus-daemon", "--nofork", f"--config-file={write('bus.conf', BUS)}")
    start("org.freedesktop.PolicyKit1", "/usr/lib/polkit-1/polkitd", "--no-debug")
    if method == "fingerprint":
        os.makedirs(f"{ROOT}/prints")
        start("net.reactivated.Fprint", "/usr/libexec/fprintd", "--no-timeout", FP_VIRTUAL_DEVICE=READER,
              FP_DRIVERS_WHITELIST="virtual_device", FP_DRIVERS_ALLOWLIST="virtual_device", STATE_DIRECTORY=f"{ROOT}/prints")
        enroll()
    print("ready", flush=True)
    time.sleep(3600)


def start_agent(pid):
    """Returns the agent's process and terminal, once it has registered for the process."""
    registered, notice = os.pipe()
    os.set_inheritable(notice, True)
    agent, terminal = pty.fork()
    if agent == 0:
        os.setgid(UID)
        os.setuid(UID)
        os.execvpe("pkttyagent", ["pkttyagent", "--process", str(pid), "--notify-fd", str(notice)], {"PATH": os.environ["PATH"]})
    os.close(notice)
    os.read(registered, 1)
    return agent, terminal


def run(answer, *arguments):
    environment = {**os.environ, "LD_LIBRARY_PATH": f"{ROOT}/lib"}
    del environment["DBUS_SYSTEM_BUS_ADDRESS"]
    # The program stops itself until its agent is there.
    program = subprocess.Popen(["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", f"{ROOT}/program", *arguments],
                               user=UID, group=UID, extra_groups=[], env=environment, cwd=environment["HOME"])
    os.waitpid(program.pid, os.WUNTRACED)
    agent, terminal = (None, None) if answer == "absent" else start_agent(program.pid)
    os.kill(program.pid, signal.SIGCONT)
    shown, prompts = b"", 0
    while agent and program.poll() is None:
        if select.select([terminal], [], [], 0.02)[0]:
            shown += os.read(terminal, 4096)
        # The agent discards what is typed before it has turned the echo off.
        if b"Password:" in shown and not termios.tcgetattr(terminal)[3] & termios.ECHO:
            os.write(terminal, f"{answer}\n".encode())
        elif b"your" in shown and b"finger" in shown:
            scan(answer)
        else:
            continue
        shown, prompts = b"", prompts + 1
    if agent:
        os.kill(agent, signal.SIGKILL)
    status = program.wait()
    print(f"prompts: {prompts}", file=sys.stderr)
    sys.exit(status)


{"serve": serve, "run": run}[sys.argv[1]](*sys.argv[2:])
